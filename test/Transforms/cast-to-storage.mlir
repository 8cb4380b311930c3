// RUN: scatter-opt %s --scatter-lower-to-kernels --scatter-dissolve-kernels | FileCheck %s
// RUN: scatter-opt %s --scatter-lower-to-vector | scatter-opt --scatter-loops-to-llvm \
// RUN:   | FileCheck %s --check-prefix=LLVM --implicit-check-not=unrealized_conversion_cast
// RUN: scatter-opt %s --scatter-lower-to-gpu -o /dev/null

// CHECK-LABEL: func.func @unsigned_buffers_are_cast_at_the_border(
// CHECK-SAME:    %[[DATA:[^:]+]]: memref<4x8xui16>
// CHECK:         %[[SIGNLESS:.+]] = builtin.unrealized_conversion_cast %[[DATA]] : {{.+}} to memref<4x8xi16>
// CHECK:         scatter.generic max {{.+}} into %[[SIGNLESS]][key, {{.+}}is_unsigned
// CHECK-NOT:       ui16
// CHECK:           scatter.yield {{.+}} : i16
// LLVM-LABEL:  llvm.func @unsigned_buffers_are_cast_at_the_border(
func.func @unsigned_buffers_are_cast_at_the_border(%data: memref<4x8xui16> {llvm.noalias}, %i: memref<5xui8>,
                                                   %u: memref<5x8xui16>) {
  scatter.rows max %u into %data[%i] axis 0 : memref<5x8xui16> into memref<4x8xui16>[memref<5xui8>]
  return
}

// CHECK-LABEL: func.func @narrow_elements_move_as_bytes(
// CHECK-SAME:    -> memref<5x8xui4>
// CHECK:         %[[NEW:.+]] = memref.alloc() {{.*}}: memref<5x8xi8>
// CHECK:         scatter.generic none {{.+}} into %[[NEW]][
// CHECK-NOT:       arith.{{trunci|extui}}
// CHECK:           scatter.yield {{.+}} : i8
func.func @narrow_elements_move_as_bytes(%data: tensor<4x8xui4>, %i: tensor<5xi64>) -> tensor<5x8xui4> {
  %init = tensor.empty() : tensor<5x8xui4>
  %out = scatter.gather_rows %data[%i] into %init axis 0 bounds drop
      : tensor<4x8xui4>[tensor<5xi64>] into tensor<5x8xui4>
  return %out : tensor<5x8xui4>
}

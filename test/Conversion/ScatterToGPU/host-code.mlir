// MLIR 21 prints the name of a launch after its body.
// REQUIRES: mlir-22
// RUN: scatter-opt %s --split-input-file --scatter-generic-to-gpu --verify-diagnostics | FileCheck %s

memref.global "private" constant @table : memref<2xi32> = dense<[4, 5]>

// CHECK-LABEL: func @constants_are_uploaded
// CHECK:       %[[COPY:.+]] = gpu.alloc () {scatter.constant} : memref<2xi32>
// CHECK:       %[[TABLE:.+]] = memref.get_global @table
// CHECK:       gpu.memcpy %[[COPY]], %[[TABLE]]
// CHECK:       gpu.launch
// CHECK:         memref.load %[[COPY]]
// CHECK:       gpu.dealloc %[[COPY]]
// CHECK:       return
func.func @constants_are_uploaded(%at: index) -> i32 {
  %table = memref.get_global @table : memref<2xi32>
  %value = memref.load %table[%at] : memref<2xi32>
  return %value : i32
}

// -----

// CHECK-LABEL: func @a_scalar_loop_is_one_launch
// CHECK:       gpu.launch {{.*}} function(@serial)
// CHECK:         arith.addf
// CHECK-NOT:   gpu.launch
// CHECK:       gpu.memcpy %[[HOST:.+]], %
// CHECK:       %[[SUM:.+]] = memref.load %[[HOST]][]
// CHECK:       return %[[SUM]]
func.func @a_scalar_loop_is_one_launch(%values: memref<?xf32>, %count: index, %first: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %count step %c1 iter_args(%old = %first) -> f32 {
    %value = memref.load %values[%i] : memref<?xf32>
    %new = arith.addf %old, %value : f32
    scf.yield %new : f32
  }
  return %sum : f32
}

// -----

func.func @other_accesses_are_refused(%values: memref<?xf32>, %at: index) -> vector<4xf32> {
  // expected-error @below {{'vector.load' op has no lowering to the GPU}}
  %four = vector.load %values[%at] : memref<?xf32>, vector<4xf32>
  return %four : vector<4xf32>
}

// -----

memref.global "private" @counter : memref<i32> = dense<0>

func.func @mutable_globals_are_refused() -> i32 {
  // expected-error @below {{the GPU cannot use a global that may change}}
  %counter = memref.get_global @counter : memref<i32>
  %value = memref.load %counter[] : memref<i32>
  return %value : i32
}

// -----

func.func @tensors_are_refused(%empty: tensor<4xf32>, %value: f32) -> tensor<4xf32> {
  // expected-error @below {{must be bufferized before it is lowered to the GPU}}
  %full = scatter.generic none (%i) into %empty[%i] : tensor<4xf32> {
    scatter.yield %value : f32
  }
  return %full : tensor<4xf32>
}

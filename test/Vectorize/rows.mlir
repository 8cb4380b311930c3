// RUN: scatter-opt %s --scatter-lower-to-vector="vector-bits=128" \
// RUN:   | FileCheck %s -DLANES=4 --check-prefixes=CHECK,SPLIT
// RUN: scatter-opt %s --scatter-lower-to-vector="vector-bits=512" \
// RUN:   | FileCheck %s -DLANES=16 --check-prefixes=CHECK,MASK

// CHECK-LABEL: func.func @tail_of_a_row_is_masked(
// CHECK:         arith.addf {{.+}} : vector<[[LANES]]xf32>
// CHECK:         vector.store
// CHECK:         vector.maskedload
// MASK:          vector.maskedstore
// SPLIT:         vector.store {{.+}} vector<2xf32>
// SPLIT:         vector.store {{.+}} vector<1xf32>
func.func @tail_of_a_row_is_masked(%data: memref<4x35xf32> {llvm.noalias}, %i: memref<5xi64>,
                                   %u: memref<5x35xf32>) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume
      : memref<5x35xf32> into memref<4x35xf32>[memref<5xi64>]
  return
}

// CHECK-LABEL: func.func @whole_vectors_need_no_mask(
// CHECK-NOT:     vector.masked
// CHECK:         vector.store {{.+}} vector<[[LANES]]xf32>
// CHECK-NOT:     vector.masked
// CHECK:         return
func.func @whole_vectors_need_no_mask(%data: memref<4x32xf32> {llvm.noalias}, %i: memref<5xi64>,
                                      %u: memref<5x32xf32>) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume
      : memref<5x32xf32> into memref<4x32xf32>[memref<5xi64>]
  return
}

// The caller would see a half-written destination.
// CHECK-LABEL: func.func @in_place_check_is_a_vector_pass_before_the_first_write(
// CHECK-NOT:     store {{.+}}xf32>
// CHECK:         vector.load {{.+}}xi64>
// CHECK-NOT:     store {{.+}}xf32>
// CHECK:         cf.assert {{.+}} is out of range
// CHECK:         store {{.+}}xf32>
func.func @in_place_check_is_a_vector_pass_before_the_first_write(
    %data: memref<4x32xf32> {llvm.noalias}, %i: memref<100xi64>, %u: memref<100x32xf32>) {
  scatter.rows add %u into %data[%i] axis 0
      : memref<100x32xf32> into memref<4x32xf32>[memref<100xi64>]
  return
}

// CHECK-LABEL: func.func @check_for_a_fresh_result_waits_for_the_kernel(
// CHECK-NOT:     cf.assert
// CHECK:         arith.addf
// CHECK:         cf.assert {{.+}} is out of range
func.func @check_for_a_fresh_result_waits_for_the_kernel(
    %data: tensor<4x32xf32>, %i: tensor<100xi64>, %u: tensor<100x32xf32>) -> tensor<4x32xf32> {
  %out = scatter.rows add %u into %data[%i] axis 0
      : tensor<100x32xf32> into tensor<4x32xf32>[tensor<100xi64>]
  return %out : tensor<4x32xf32>
}

// RUN: scatter-opt %s --scatter-lower-to-kernels --scatter-dissolve-kernels | FileCheck %s

!data = tensor<4x8xf32>
!updates = tensor<5x8xf32>
!list = tensor<5xi64>

// CHECK-LABEL: func.func @argument_is_copied_once_for_a_chain(
// CHECK:         %[[COPY:.+]] = memref.alloc
// CHECK-NOT:     memref.alloc
// CHECK:         scatter.generic none {{.+}} into %[[COPY]][
// CHECK-NOT:     memref.alloc
// CHECK:         scatter.generic add {{.+}} into %[[COPY]][key,
// CHECK-NOT:     memref.alloc
// CHECK:         scatter.generic mul {{.+}} into %[[COPY]][key,
// CHECK:         return %[[COPY]]
func.func @argument_is_copied_once_for_a_chain(%data: !data, %i: !list, %j: !list, %u: !updates)
    -> !data {
  %0 = scatter.rows add %u into %data[%i] axis 0 : !updates into !data[!list]
  %1 = scatter.rows mul %u into %0[%j] axis 0 : !updates into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: func.func @writable_argument_is_updated_in_place(
// CHECK-SAME:    %[[DATA:[^:]+]]: memref<4x8xf32>
// CHECK-NOT:     memref.alloc
// CHECK:         scatter.generic add {{.+}} into %[[DATA]][key,
func.func @writable_argument_is_updated_in_place(%data: !data {bufferization.writable = true},
                                                 %i: !list, %u: !updates) -> !data {
  %0 = scatter.rows add %u into %data[%i] axis 0 : !updates into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: func.func @value_that_is_read_later_is_not_overwritten(
// CHECK:         scatter.generic add {{.+}} into %[[FIRST:.+]][key,
// CHECK:         %[[SECOND:.+]] = memref.alloc
// CHECK:         scatter.generic mul {{.+}} into %[[SECOND]][key,
// CHECK:         return %[[FIRST]], %[[SECOND]]
func.func @value_that_is_read_later_is_not_overwritten(%data: !data, %i: !list, %j: !list,
                                                       %u: !updates) -> (!data, !data) {
  %0 = scatter.rows add %u into %data[%i] axis 0 : !updates into !data[!list]
  %1 = scatter.rows mul %u into %0[%j] axis 0 : !updates into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: func.func @input_that_may_overlap_is_copied_if_it_does(
// CHECK-SAME:    %[[DATA:[^:]+]]: memref<4x8xf32>
// CHECK:         memref.extract_aligned_pointer_as_index
// CHECK:         scf.if
// CHECK:           memref.alloc() {{.*}}: memref<5x8xf32>
// CHECK:         scatter.generic add {{.+}} into %[[DATA]][key,
func.func @input_that_may_overlap_is_copied_if_it_does(%data: memref<4x8xf32>, %i: memref<5xi64>,
                                                       %u: memref<5x8xf32>) {
  scatter.rows add %u into %data[%i] axis 0 : memref<5x8xf32> into memref<4x8xf32>[memref<5xi64>]
  return
}

// CHECK-LABEL: func.func @noalias_needs_no_guard(
// CHECK-NOT:     {{memref.alloc|scf.if}}
// CHECK:         return
func.func @noalias_needs_no_guard(%data: memref<4x8xf32> {llvm.noalias}, %i: memref<5xi64>,
                                  %u: memref<5x8xf32>) {
  scatter.rows add %u into %data[%i] axis 0 : memref<5x8xf32> into memref<4x8xf32>[memref<5xi64>]
  return
}

// CHECK-LABEL: func.func @broadcast_destination_is_refused(
// CHECK:         scatter.require {{.+}} "the destination overlaps itself
// CHECK:         scatter.generic add
func.func @broadcast_destination_is_refused(%data: memref<4xf32, strided<[?]>>, %i: memref<5xi64>,
                                            %u: memref<5xf32>) {
  scatter.rows add %u into %data[%i] axis 0
      : memref<5xf32> into memref<4xf32, strided<[?]>>[memref<5xi64>]
  return
}

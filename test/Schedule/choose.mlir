// RUN: scatter-opt %s --scatter-lower-to-vector="vector-bits=256 remarks" 2>%t.remarks \
// RUN:   | FileCheck %s --implicit-check-not=fastmath --implicit-check-not=vector.fma
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks

!rows = memref<?x?xf32>
!list = memref<?xi64>

// REMARK:      remark: schedule: sequential, as the work is too small
// CHECK-LABEL: func.func @small_work_has_no_threads(
// CHECK-NOT:     {{scf.parallel|scatter_rt_choose_schedule}}
// CHECK:         return
func.func @small_work_has_no_threads(%data: memref<4x8xf32> {llvm.noalias}, %i: memref<5xi64>,
                                     %u: memref<5x8xf32>) {
  scatter.rows add %u into %data[%i] axis 0 : memref<5x8xf32> into memref<4x8xf32>[memref<5xi64>]
  return
}

// Private copies would reorder a float sum.
// REMARK:      remark: schedule: chosen at run time, by size, from sequential, split, ownership, segments{{$}}
// CHECK-LABEL: func.func @dynamic_sizes_ask_the_cost_model(
// CHECK:         call @scatter_rt_choose_schedule
// CHECK:         scf.parallel
func.func @dynamic_sizes_ask_the_cost_model(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume : !rows into !rows[!list]
  return
}

// REMARK:      remark: schedule: sequential, as the schedule attribute forces it
// CHECK-LABEL: func.func @sequential(
// CHECK-NOT:     scf.parallel
// CHECK:         arith.addf {{.+}} : vector<8xf32>
// CHECK-NOT:     scf.parallel
// CHECK:         return
func.func @sequential(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule sequential
      : !rows into !rows[!list]
  return
}

// REMARK:      remark: schedule: split, as the schedule attribute forces it
// CHECK-LABEL: func.func @split_lists_no_keys(
// CHECK-NOT:     memref.alloc({{.*}}xi32>
// CHECK:         scf.parallel
// CHECK:           arith.addf {{.+}} : vector<8xf32>
func.func @split_lists_no_keys(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule split : !rows into !rows[!list]
  return
}

// REMARK:      remark: schedule: ownership, as the schedule attribute forces it
// CHECK-LABEL: func.func @ownership_prefetches_and_does_not_sort(
// CHECK-NOT:     call @{{.*}}sort
// CHECK:         scf.parallel
// CHECK:           memref.prefetch
// CHECK-NOT:     call @{{.*}}sort
// CHECK:         return
func.func @ownership_prefetches_and_does_not_sort(%data: !rows {llvm.noalias}, %i: !list,
                                                  %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule ownership
      : !rows into !rows[!list]
  return
}

// REMARK:      remark: schedule: segments, as the schedule attribute forces it
// CHECK-LABEL: func.func @segments_sort_and_sum_in_registers(
// CHECK:         call @{{.*}}sort
// CHECK:         scf.parallel
// CHECK:           scf.for {{.+}} iter_args({{.+}}) -> (vector<8xf32>
func.func @segments_sort_and_sum_in_registers(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule segments
      : !rows into !rows[!list]
  return
}

// REMARK:      remark: schedule: privatized, as the schedule attribute forces it
// CHECK-LABEL: func.func @integer_sum_may_use_private_copies(
// CHECK:         memref.alloc({{.+}} : memref<?xi64>
// CHECK:         scf.parallel
func.func @integer_sum_may_use_private_copies(%data: !list {llvm.noalias}, %i: !list, %u: !list) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule privatized
      : !list into !list[!list]
  return
}

// REMARK: remark: schedule: (privatized is not legal here) chosen at run time
func.func @float_sum_may_not(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule privatized
      : !rows into !rows[!list]
  return
}

// REMARK: remark: schedule: privatized, as the schedule attribute forces it
func.func @unless_it_may_be_reordered(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule privatized {reassoc}
      : !rows into !rows[!list]
  return
}

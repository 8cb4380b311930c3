// RUN: scatter-opt %s --scatter-lower-to-kernels --scatter-choose-schedules="threads=4 remarks" \
// RUN:   --verify-diagnostics | FileCheck %s

!rows = memref<?x?xf32>
!list = memref<?xi64>

// CHECK-LABEL: func.func @small_work_has_no_threads(
// CHECK-NOT:     scatter.choose
// CHECK:         scatter.kernel %arg0 sequential
func.func @small_work_has_no_threads(%data: memref<4x8xf32> {llvm.noalias}, %i: memref<5xi64>,
                                     %u: memref<5x8xf32>) {
  // expected-remark-re @+1 {{sequential with 4 threads, as the work is too small {{.+}} estimated ms: sequential 0.{{.+}}, split 0.}}
  scatter.rows add %u into %data[%i] axis 0 bounds assume
      : memref<5x8xf32> into memref<4x8xf32>[memref<5xi64>]
  return
}

// CHECK-LABEL: func.func @static_sizes_settle_it(
// CHECK-NOT:     scatter.choose
// CHECK:         scatter.kernel %arg0 privatized (tasks = %c4{{.*}})
func.func @static_sizes_settle_it(%bins: memref<64xi64> {llvm.noalias}, %i: memref<9000000xi64>,
                                  %u: memref<9000000xi64>) {
  // expected-remark @+1 {{privatized with 4 threads, as the order is free}}
  scatter.rows add %u into %bins[%i] axis 0 bounds assume
      : memref<9000000xi64> into memref<64xi64>[memref<9000000xi64>]
  return
}

// CHECK-LABEL: func.func @dynamic_sizes_ask_on_each_call(
// CHECK:         scatter.choose [#scatter<schedule split>, #scatter<schedule ownership>, #scatter<schedule segments>] to
// CHECK:           scatter.kernel %arg0 segments (tasks = %tasks
// CHECK:           scatter.kernel %arg0 ownership (tasks = %tasks
// CHECK:           scatter.kernel %arg0 split (tasks = %tasks
// CHECK:           scatter.kernel %arg0 sequential
func.func @dynamic_sizes_ask_on_each_call(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  // expected-warning @+2 {{the schedule 'privatized' is ignored, as}}
  // expected-remark @+1 {{chosen at run time, by size, from sequential, split, ownership, segments}}
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule privatized
      : !rows into !rows[!list]
  return
}

// CHECK-LABEL: func.func @reassoc_frees_the_order(
// CHECK:         scatter.choose [#scatter<schedule privatized>] to {{.+}} forced
func.func @reassoc_frees_the_order(%data: !rows {llvm.noalias}, %i: !list, %u: !rows) {
  // expected-remark @+1 {{privatized, as the schedule attribute forces it}}
  scatter.rows add %u into %data[%i] axis 0 bounds assume schedule privatized {reassoc}
      : !rows into !rows[!list]
  return
}

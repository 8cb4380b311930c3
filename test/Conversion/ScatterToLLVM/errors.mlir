// RUN: scatter-opt %s --scatter-require-to-assert | FileCheck %s --check-prefix=ASSERT
// RUN: scatter-opt %s --scatter-errors-to-runtime | FileCheck %s --check-prefix=STATUS

// ASSERT: cf.assert %arg0, "bad row ? (in 'node {s}')"

// STATUS:      llvm.func @scatter_rt_raise(i32, !llvm.ptr, ...)
// STATUS:      cf.cond_br %arg0, ^[[GO_ON:bb[0-9]+]], ^[[FAIL:bb[0-9]+]]
// STATUS:      ^[[GO_ON]]:
// STATUS-NEXT:   return
// STATUS:      ^[[FAIL]]:
// STATUS:        %[[ROW:.+]] = arith.index_cast %arg1
// STATUS:        %[[KIND:.+]] = arith.constant 2 : i32
// STATUS:        llvm.call @scatter_rt_raise(%[[KIND]], %{{.+}}, %[[ROW]], %{{.+}})
// STATUS-NEXT:   llvm.unreachable
// STATUS-DAG:  (" (in 'node {s}')\00")
// STATUS-DAG:  ("bad row {u}{s}\00")
func.func @names_stay_text(%ok: i1, %row: index) {
  scatter.require %ok, shape "bad row {u}"(%row) loc("node {s}")
  return
}

// RUN: scatter-opt %s --scatter-deallocate | FileCheck %s --implicit-check-not=memref.dealloc

// CHECK-LABEL: func.func @scratch_is_freed_and_a_result_is_not(
// CHECK:         %[[SCRATCH:.+]] = memref.alloc
// CHECK:         memref.copy
// CHECK-NEXT:    memref.dealloc %[[SCRATCH]]
func.func @scratch_is_freed_and_a_result_is_not() -> memref<4xf32> {
  %scratch = memref.alloc() : memref<4xf32>
  %result = memref.alloc() : memref<4xf32>
  memref.copy %scratch, %result : memref<4xf32> to memref<4xf32>
  return %result : memref<4xf32>
}

// CHECK-LABEL: func.func @the_program_frees_its_own(
// CHECK:         memref.copy
// CHECK-NEXT:    memref.dealloc
func.func @the_program_frees_its_own(%out: memref<4xf32>) {
  %own = memref.alloc() : memref<4xf32>
  memref.copy %own, %out : memref<4xf32> to memref<4xf32>
  memref.dealloc %own : memref<4xf32>
  return
}

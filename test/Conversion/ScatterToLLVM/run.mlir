// RUN: scatter-opt %s --scatter-loops-to-llvm | tee %t | FileCheck %s --check-prefix=LLVM
// RUN: env MLIR_SCATTER_NUM_THREADS=3 %run %t | FileCheck %s

// LLVM-NOT: nuw
// LLVM:     llvm.call @scatter_rt_alloc
// LLVM:     llvm.call @scatter_rt_parallel_for
// LLVM:     llvm.call @scatter_rt_free
// LLVM-NOT: nuw

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %squares = memref.alloc(%c4) : memref<?xindex>
  scf.parallel (%task) = (%c0) to (%c4) step (%c1) {
    %square = arith.muli %task, %task : index
    memref.store %square, %squares[%task] : memref<?xindex>
  }

  // A copy with a negative stride needs no support library.
  // CHECK: ( 9, 4, 1, 0 )
  %backwards = memref.reinterpret_cast %squares to offset: [3], sizes: [4], strides: [-1]
      : memref<?xindex> to memref<4xindex, strided<[-1], offset: 3>>
  %copy = memref.alloca() : memref<4xindex>
  memref.copy %backwards, %copy : memref<4xindex, strided<[-1], offset: 3>> to memref<4xindex>
  %values = vector.load %copy[%c0] : memref<4xindex>, vector<4xindex>
  vector.print %values : vector<4xindex>
  memref.dealloc %squares : memref<?xindex>

  // CHECK: ( 1, 1, 1, 1 )
  %large = arith.constant 4294967297 : index
  call @print_mask(%large) : (index) -> ()
  return
}

func.func @print_mask(%count: index) {
  %mask = vector.create_mask %count : vector<4xi1>
  vector.print %mask : vector<4xi1>
  return
}

// MLIR 21 prints the name of a launch after its body.
// REQUIRES: mlir-22
// RUN: scatter-opt %s --split-input-file --scatter-lower-to-kernels='optimize=false' --scatter-generic-to-gpu --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=gpu.launch --implicit-check-not=scatter.generic

// CHECK-LABEL: func @unique_rows_move_16_bytes_at_a_time
// CHECK:       memref.extract_aligned_pointer_as_index
// CHECK:       scf.if
// CHECK:         gpu.launch {{.*}} function(@elementwise_x4)
// CHECK-COUNT-2:   vector.load {{.*}} {alignment = 16 : i64} {{.*}} vector<4xf32>
// CHECK:           vector.store {{.*}} {alignment = 16 : i64}
// CHECK:       else
// CHECK:         gpu.launch {{.*}} function(@elementwise)
func.func @unique_rows_move_16_bytes_at_a_time(%data: memref<900x64xf32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500x64xf32> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0 bounds assume {unique}
      : memref<500x64xf32> into memref<900x64xf32>[memref<500xi64>]
  return
}

// -----

// CHECK-LABEL: func @integer_sums_are_atomic
// CHECK:       gpu.launch {{.*}} function(@atomic)
// CHECK:         llvm.atomicrmw add {{.*}} monotonic : !llvm.ptr<1>, i32
func.func @integer_sums_are_atomic(%data: memref<9000xi32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500xi32> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0 bounds assume
      : memref<500xi32> into memref<9000xi32>[memref<500xi64>]
  return
}

// -----

// CHECK-LABEL: func @reassociated_products_compare_and_swap
// CHECK:       gpu.launch {{.*}} function(@atomic)
// CHECK:         scf.while
// CHECK:           arith.mulf
// CHECK:           llvm.cmpxchg {{.*}} monotonic monotonic : !llvm.ptr<1>, i32
func.func @reassociated_products_compare_and_swap(%data: memref<9000xf32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500xf32> {llvm.noalias}) {
  scatter.rows mul %updates into %data[%indices] axis 0 bounds assume {reassoc}
      : memref<500xf32> into memref<9000xf32>[memref<500xi64>]
  return
}

// -----

// CHECK-LABEL: func @few_bins_are_copied_to_shared_memory
// CHECK:       gpu.launch {{.*}} function(@privatized) workgroup(%{{.*}} : memref<2048xi64, #gpu.address_space<workgroup>>)
// CHECK:         gpu.barrier
// CHECK:         llvm.atomicrmw add {{.*}} : !llvm.ptr<3>, i64
// CHECK:         gpu.barrier
// CHECK:         llvm.atomicrmw add {{.*}} : !llvm.ptr<1>, i64
func.func @few_bins_are_copied_to_shared_memory(%data: memref<16xi64> {llvm.noalias}, %indices: memref<50000xi64> {llvm.noalias}, %updates: memref<50000xi64> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0 bounds assume
      : memref<50000xi64> into memref<16xi64>[memref<50000xi64>]
  return
}

// -----

// CHECK-LABEL: func @overwrites_find_the_last_writer
// CHECK:       %[[WRITERS:.+]] = gpu.alloc
// CHECK:       gpu.launch {{.*}} function(@clear_writers)
// CHECK:       gpu.launch {{.*}} function(@find_writers)
// CHECK:         llvm.atomicrmw max
// CHECK:       gpu.launch {{.*}} function(@write_last)
// CHECK:         memref.load %[[WRITERS]]
// CHECK:       gpu.dealloc %[[WRITERS]]
func.func @overwrites_find_the_last_writer(%data: memref<900x3xf32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500x3xf32> {llvm.noalias}) {
  scatter.rows none %updates into %data[%indices] axis 0 bounds assume
      : memref<500x3xf32> into memref<900x3xf32>[memref<500xi64>]
  return
}

// -----

// CHECK-LABEL: func @float_sums_sort_first
// CHECK:       gpu.launch {{.*}} function(@sort_clear)
// CHECK:       gpu.launch {{.*}} function(@sort_keys)
// CHECK:       scf.for %{{.*}} = %c0 to %c2
// CHECK:         gpu.launch {{.*}} function(@sort_move)
// CHECK:       gpu.launch {{.*}} function(@segments) workgroup(%[[STAGED:.+]] : memref<1x1024xf32,
// CHECK:         arith.addf
// CHECK:         memref.store %{{.*}}, %[[STAGED]]
// CHECK:         gpu.barrier
// CHECK:         memref.load %[[STAGED]]
// CHECK:         arith.addf
func.func @float_sums_sort_first(%data: memref<900x3xf32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500x3xf32> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0 bounds assume
      : memref<500x3xf32> into memref<900x3xf32>[memref<500xi64>]
  return
}

// -----

// CHECK-LABEL: func @sorted_indices_skip_the_sort
// CHECK:       gpu.launch {{.*}} function(@sort_clear)
// CHECK:       gpu.launch {{.*}} function(@sort_keys)
// CHECK:       gpu.launch {{.*}} function(@segments)
func.func @sorted_indices_skip_the_sort(%data: memref<900x3xf32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500x3xf32> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0 bounds assume {sorted}
      : memref<500x3xf32> into memref<900x3xf32>[memref<500xi64>]
  return
}

// -----

// CHECK-LABEL: func @a_plan_is_one_kernel
// CHECK:       gpu.launch {{.*}} function(@segments)
func.func @a_plan_is_one_kernel(%data: memref<900xf32>, %indices: memref<500xindex>, %updates: memref<500xf32>, %starts: memref<901xi32>, %order: memref<500xi32>) {
  %count = arith.constant 500 : index
  scatter.generic add (%e) to (%count) into %data[key] plan(%starts, %order : memref<901xi32>, memref<500xi32>) : memref<900xf32> {
    %row = memref.load %indices[%e] : memref<500xindex>
    %update = memref.load %updates[%e] : memref<500xf32>
    scatter.yield %update at [%row] : f32
  }
  return
}

// -----

// CHECK-LABEL: func @few_updates_are_walked_by_each_thread
// CHECK:       gpu.launch {{.*}} function(@split)
func.func @few_updates_are_walked_by_each_thread(%data: memref<900x3xf32> {llvm.noalias}, %indices: memref<4xi64> {llvm.noalias}, %updates: memref<4x3xf32> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0 bounds assume
      : memref<4x3xf32> into memref<900x3xf32>[memref<4xi64>]
  return
}

// -----

// CHECK-LABEL: func @the_check_comes_back_before_any_write
// CHECK:       gpu.launch {{.*}} function(@clear)
// CHECK:       gpu.launch {{.*}} function(@check)
// CHECK:         llvm.atomicrmw min
// CHECK:       gpu.memcpy
// CHECK:       scf.if
// CHECK:         gpu.launch {{.*}} function(@serial)
// CHECK:         scatter.require %false, index
// CHECK:       gpu.launch {{.*}} function(@atomic)
func.func @the_check_comes_back_before_any_write(%data: memref<9000xi32> {llvm.noalias}, %indices: memref<500xi64> {llvm.noalias}, %updates: memref<500xi32> {llvm.noalias}) {
  scatter.rows add %updates into %data[%indices] axis 0
      : memref<500xi32> into memref<9000xi32>[memref<500xi64>]
  return
}

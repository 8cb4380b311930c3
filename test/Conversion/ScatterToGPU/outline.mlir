// RUN: scatter-opt %s --scatter-generic-to-gpu --scatter-outline-kernels | FileCheck %s

// CHECK:       module attributes {gpu.container_module}
// CHECK-LABEL: func @equal_kernels_are_shared
// CHECK-COUNT-2: gpu.launch_func @kernels::@elementwise {{.*}} : f32
// CHECK:       gpu.module @kernels
// CHECK-NEXT:    gpu.func @elementwise(
// CHECK:           arith.mulf
// CHECK:           complex.create
// CHECK-NOT:     gpu.func
func.func @equal_kernels_are_shared(%a: memref<?xcomplex<f32>>, %b: memref<?xcomplex<f32>>, %x: f32) {
  %square = arith.mulf %x, %x : f32
  %value = complex.create %square, %x : complex<f32>
  scatter.generic none (%i) into %a[%i] : memref<?xcomplex<f32>> {
    scatter.yield %value : complex<f32>
  }
  scatter.generic none (%i) into %b[%i] : memref<?xcomplex<f32>> {
    scatter.yield %value : complex<f32>
  }
  return
}

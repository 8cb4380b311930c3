// The output needs nothing of ours: stock passes take it to PTX and to AMD ISA.

// RUN: scatter-opt %s --scatter-lower-to-gpu -o %t.mlir
// RUN: FileCheck %s --input-file=%t.mlir --implicit-check-not=scatter.
// RUN: mlir-opt %t.mlir --pass-pipeline='builtin.module( \
// RUN:     nvvm-attach-target{chip=sm_80 features=+ptx80}, \
// RUN:     gpu.module(convert-scf-to-cf, convert-gpu-to-nvvm, reconcile-unrealized-casts), \
// RUN:     gpu-module-to-binary{format=isa})' | FileCheck %s --check-prefix=PTX
// RUN: mlir-opt %t.mlir --pass-pipeline='builtin.module( \
// RUN:     rocdl-attach-target{chip=gfx942}, \
// RUN:     gpu.module(convert-scf-to-cf, convert-gpu-to-rocdl{chipset=gfx942}, reconcile-unrealized-casts), \
// RUN:     gpu-module-to-binary{format=isa})' | FileCheck %s --check-prefix=AMD

// CHECK:     cf.assert
// CHECK:     gpu.launch_func @kernels::@segments_x4
// CHECK:     gpu.module @kernels
// PTX:       gpu.binary @kernels {{.*}}.entry segments_x4(
// AMD:       gpu.binary @kernels {{.*}}.amdhsa_kernel segments_x4
func.func @main(%data: tensor<?x?xf32>, %indices: tensor<?xi64>, %updates: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %sums = scatter.rows add %updates into %data[%indices] axis 0
      : tensor<?x?xf32> into tensor<?x?xf32>[tensor<?xi64>]
  %peaks = scatter.rows max %updates into %sums[%indices] axis 0
      : tensor<?x?xf32> into tensor<?x?xf32>[tensor<?xi64>]
  return %peaks : tensor<?x?xf32>
}

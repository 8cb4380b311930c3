// Version 1 of the dialect. This file and version-1.mlirbc are never edited:
// every later version has to read them.

func.func @scatters(%d: tensor<4x8xf16>, %u: tensor<?x8xf16>, %t: tensor<?x1xi32>, %e: tensor<?x8xui8>,
                    %r: tensor<?xindex>, %a: tensor<4x8xi64>) -> (tensor<4x8xf16>, tensor<4x8xi64>) {
  %0 = scatter.nd add %u into %d[%t] bounds drop schedule ownership {accumulate_f32, reassoc}
      : tensor<?x8xf16> into tensor<4x8xf16>[tensor<?x1xi32>]
  %1 = scatter.elements mean %u into %0[%e] axis -2 bounds clamp {include_self = false}
      : tensor<?x8xf16> into tensor<4x8xf16>[tensor<?x8xui8>]
  %2:2 = scatter.rows max %u into %1[%r] axis 0 arg(%a : tensor<4x8xi64>) {sorted, unique, wrap_negative = false}
      : tensor<?x8xf16> into tensor<4x8xf16>[tensor<?xindex>]
  return %2#0, %2#1 : tensor<4x8xf16>, tensor<4x8xi64>
}

func.func @gathers(%d: memref<2x4xi1>, %t: memref<2x1xi64>, %r: memref<i64>, %v: memref<2xi1>, %c: memref<2x1xi1>) {
  scatter.gather_nd %d[%t] into %v batch_dims 1 : memref<2x4xi1>[memref<2x1xi64>] into memref<2xi1>
  scatter.gather_elements %d[%t] into %c axis 1 bounds assume : memref<2x4xi1>[memref<2x1xi64>] into memref<2x1xi1>
  scatter.gather_rows %d[%r] into %v axis 1 {wrap_negative = false} : memref<2x4xi1>[memref<i64>] into memref<2xi1>
  return
}

func.func @window(%d: tensor<2x8xcomplex<f32>>, %u: tensor<*xcomplex<f32>>, %s: tensor<2xi64>) -> tensor<2x8xcomplex<f32>> {
  %0 = scatter.window %u into %d[%s] axis 1 circular : tensor<*xcomplex<f32>> into tensor<2x8xcomplex<f32>>[tensor<2xi64>]
  return %0 : tensor<2x8xcomplex<f32>>
}

func.func @checks(%t: tensor<?x2xi64>, %ok: i1) -> tensor<?x2xi64> {
  %n = scatter.extent %t : tensor<?x2xi64>
  scatter.require %ok, value "bad size {}"(%n)
  %0 = scatter.check tuples %t in [%n, %n] axis 1 {position = affine_map<(i, c) -> (i * 4, c + 1)>} : tensor<?x2xi64>
  return %0 : tensor<?x2xi64>
}

func.func @kernels(%d: tensor<?xf32>, %u: tensor<?xf32>, %r: tensor<?xi32>, %n: index, %m: index) -> (tensor<?xf32>, tensor<?xi32>) {
  %plan:2 = scatter.sort %r into %r, %r : tensor<?xi32> into tensor<?xi32>, tensor<?xi32>
  %planned = scatter.planned %r by %plan#0, %plan#1 : tensor<?xi32> by tensor<?xi32>, tensor<?xi32>
  %0 = scatter.generic add (%e) to (%m) into %d[key] : tensor<?xf32> {
    %index = tensor.extract %r[%e] : tensor<?xi32>
    %row = scatter.key %index in %n wrap clamp : i32
    %update = tensor.extract %u[%e] : tensor<?xf32>
    scatter.yield %update at [%row] : f32
  }
  return %0, %planned : tensor<?xf32>, tensor<?xi32>
}

func.func @views(%base: memref<3x4xf32>, %n: index, %other: tensor<12xi64>) -> i1 {
  %0 = scatter.view %base as [%n, -1, 2] : memref<3x4xf32> to memref<?x?x2xf32>
  %1 = scatter.view_as %base, %other : memref<3x4xf32>, tensor<12xi64> to memref<12xf32>
  %2 = scatter.transpose %base by [1, 0] : memref<3x4xf32> to memref<4x3xf32, strided<[1, 4]>>
  %3 = scatter.reshape %2 as [-1] : memref<4x3xf32, strided<[1, 4]>> to memref<12xf32>
  %4 = scatter.contiguous %2 : memref<4x3xf32, strided<[1, 4]>> to memref<4x3xf32>
  %5 = scatter.is_contiguous %2 : memref<4x3xf32, strided<[1, 4]>>
  return %5 : i1
}

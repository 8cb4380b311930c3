// RUN: scatter-opt %s --scatter-optimize=remarks --verify-diagnostics -o /dev/null
// RUN: scatter-opt %s --scatter-optimize -o /dev/null 2>&1 | not grep "remark:"

!data = tensor<8x4xf32>
!rows = tensor<3x4xf32>
!list = tensor<3xi64>

func.func @explained(%d: !data, %u: !rows, %i: !list, %init: tensor<3x4xi64>) -> (!data, !data, !data) {
  %odd = arith.constant dense<[1, 3, 5]> : !list
  // expected-remark @below {{the index is affine (2 * i0 + 1) and in range; became a slice write}}
  %0 = scatter.rows none %u into %d[%odd] axis 0 : !rows into !data[!list]
  // expected-remark @below {{the index is affine (2 * i0 + 1) and in range; not a slice because 'mean' on this type is not one arith op; the bounds check is dropped; marked unique; marked sorted}}
  %1 = scatter.rows mean %u into %d[%odd] axis 0 : !rows into !data[!list]
  %wide = linalg.broadcast ins(%i : !list) outs(%init : tensor<3x4xi64>) dimensions = [1]
  // expected-remark @below {{the index is constant along i1; not a slice because the positions may not be evenly spaced; became scatter.rows with indices of shape [3]}}
  %2 = scatter.elements add %u into %d[%wide] axis 0 : !rows into !data[tensor<3x4xi64>]
  return %0, %1, %2 : !data, !data, !data
}

func.func @skipped(%m: memref<4xi64>) {
  // expected-remark @below {{not restructured because it works on memrefs}}
  scatter.rows add %m into %m[%m] axis 0 : memref<4xi64> into memref<4xi64>[memref<4xi64>]
  return
}

func.func @main(%data: tensor<5x3xf32>, %indices: tensor<?xi64>, %updates: tensor<?x3xf32>) -> tensor<5x3xf32> {
  %out = scatter.rows mean %updates into %data[%indices] axis 0 bounds error schedule segments {include_self = false, wrap_negative = true} : tensor<?x3xf32> into tensor<5x3xf32>[tensor<?xi64>]
  return %out : tensor<5x3xf32>
}
// -----
func.func @main(%data: tensor<3x5x2xi32>, %indices: tensor<3x2x1xi64>, %updates: tensor<3x2x2xi32>) -> tensor<3x5x2xi32> {
  %out = scatter.nd add %updates into %data[%indices] batch_dims 1 bounds drop : tensor<3x2x2xi32> into tensor<3x5x2xi32>[tensor<3x2x1xi64>]
  %again = scatter.nd mul %updates into %out[%indices] batch_dims 1 bounds clamp : tensor<3x2x2xi32> into tensor<3x5x2xi32>[tensor<3x2x1xi64>]
  return %again : tensor<3x5x2xi32>
}
// -----
func.func @main(%data: tensor<?x5xf16>, %indices: tensor<2x3xi32>, %updates: tensor<?x3xf16>, %init: tensor<?x5xi64>) -> (tensor<?x5xf16>, tensor<?x5xi64>) {
  %out, %winners = scatter.elements max %updates into %data[%indices] axis 1 bounds error arg(%init : tensor<?x5xi64>) {include_self = true} : tensor<?x3xf16> into tensor<?x5xf16>[tensor<2x3xi32>]
  return %out, %winners : tensor<?x5xf16>, tensor<?x5xi64>
}
// -----
func.func @main(%data: tensor<5x2xf64>, %updates: tensor<3x2xf64>, %init: tensor<3x2xf64>) -> (tensor<5x2xf64>, tensor<3x2xf64>) {
  %indices = arith.constant dense<[[1], [2], [3]]> : tensor<3x1xi64>
  %out = scatter.nd none %updates into %data[%indices] bounds error : tensor<3x2xf64> into tensor<5x2xf64>[tensor<3x1xi64>]
  %back = scatter.gather_nd %out[%indices] into %init bounds error : tensor<5x2xf64>[tensor<3x1xi64>] into tensor<3x2xf64>
  return %out, %back : tensor<5x2xf64>, tensor<3x2xf64>
}
// -----
func.func @main(%features: tensor<?x?xf32>, %from: tensor<?xi32>, %to: tensor<?xi32>, %init: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %rows = scatter.gather_rows %features[%from] into %init axis 0 bounds clamp : tensor<?x?xf32>[tensor<?xi32>] into tensor<?x?xf32>
  %out = scatter.rows add %rows into %features[%to] axis 0 bounds error : tensor<?x?xf32> into tensor<?x?xf32>[tensor<?xi32>]
  return %out : tensor<?x?xf32>
}
// -----
func.func @main(%cache: memref<2x5x3xbf16>, %starts: memref<2xi64>, %updates: memref<2x?x3xbf16>) {
  scatter.window %updates into %cache[%starts] axis 1 circular : memref<2x?x3xbf16> into memref<2x5x3xbf16>[memref<2xi64>]
  return
}
// -----
func.func @main(%data: memref<?x3xi8>, %indices: memref<?x3xi8>, %updates: memref<?x3xi8>) {
  scatter.elements sub %updates into %data[%indices] axis 0 bounds drop {wrap_negative = false} : memref<?x3xi8> into memref<?x3xi8>[memref<?x3xi8>]
  scatter.gather_elements %data[%indices] into %updates axis 1 bounds drop : memref<?x3xi8>[memref<?x3xi8>] into memref<?x3xi8>
  return
}
// -----
func.func @main() -> (tensor<5xi16>, index) {
  %data = arith.constant dense<5> : tensor<5xi16>
  %indices = arith.constant dense<[0, -1, 0]> : tensor<3xi32>
  %updates = arith.constant dense<[1, 2, 3]> : tensor<3xi16>
  %out = scatter.rows div %updates into %data[%indices] axis 0 bounds error : tensor<3xi16> into tensor<5xi16>[tensor<3xi32>]
  %size = scatter.extent %out : tensor<5xi16>
  return %out, %size : tensor<5xi16>, index
}

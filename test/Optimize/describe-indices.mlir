// RUN: scatter-opt %s --scatter-describe-indices -o /dev/null 2>&1 | FileCheck %s

// CHECK:      remark: {"dims":[
// CHECK-SAME:   "stripe":{"loop":0,"offset":3,"stride":2},"whole":false}
// CHECK-SAME:   "stripe":{"loop":1,"offset":0,"stride":1},"whole":true}
// CHECK-SAME:   "loops":{{\[\[}}3],{{\[\[}}"size",{{[01]}},1]]]
func.func @stripe(%data: tensor<9x?xf32>, %updates: tensor<3x?xf32>) -> tensor<9x?xf32> {
  %indices = arith.constant dense<[3, 5, 7]> : tensor<3xi64>
  %out = scatter.rows none %updates into %data[%indices] axis 0
      : tensor<3x?xf32> into tensor<9x?xf32>[tensor<3xi64>]
  return %out : tensor<9x?xf32>
}

// CHECK: remark: {"dims":[{"index":["element",{"shape":[3],"values":[0,-2,5]},["loop",0]],"loops":[0],"stripe":null
func.func @table(%data: tensor<9xf32>, %updates: tensor<3xf32>) -> tensor<9xf32> {
  %indices = arith.constant dense<[0, -2, 5]> : tensor<3xi64>
  %out = scatter.rows none %updates into %data[%indices] axis 0
      : tensor<3xf32> into tensor<9xf32>[tensor<3xi64>]
  return %out : tensor<9xf32>
}

// CHECK: remark: {"dims":[{"index":["element",2,["loop",0]],"loops":[0],"stripe":null
func.func @argument(%data: tensor<9xf32>, %updates: tensor<3xf32>, %indices: tensor<3xi64>)
    -> tensor<9xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0
      : tensor<3xf32> into tensor<9xf32>[tensor<3xi64>]
  return %out : tensor<9xf32>
}

// CHECK: remark: null
func.func @buffers(%data: memref<9xf32>, %updates: memref<3xf32>, %indices: memref<3xi64>) {
  scatter.rows add %updates into %data[%indices] axis 0
      : memref<3xf32> into memref<9xf32>[memref<3xi64>]
  return
}

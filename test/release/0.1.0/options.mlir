// Every attribute on every op that takes it, and every value of every enum,
// that IR/Inputs/version-1.mlir lacks.

func.func @nd(%d: tensor<2x3xf16>, %u: tensor<2x2xf16>, %t: tensor<2x2x1xi16>)
    -> (tensor<2x3xf16>, tensor<2x3xi64>) {
  %a = tensor.empty() : tensor<2x3xi64>
  %0:2 = scatter.nd min %u into %d[%t] batch_dims 1 bounds assume schedule split arg(%a : tensor<2x3xi64>)
      {include_self = false, sorted, unique, wrap_negative = false}
      : tensor<2x2xf16> into tensor<2x3xf16>[tensor<2x2x1xi16>]
  return %0#0, %0#1 : tensor<2x3xf16>, tensor<2x3xi64>
}

func.func @elements(%d: tensor<4xbf16>, %u: tensor<3xbf16>, %e: tensor<3xi8>) -> tensor<4xbf16> {
  %0 = scatter.elements mul %u into %d[%e] axis 0 schedule sequential
      {accumulate_f32, reassoc, sorted, unique, wrap_negative = false}
      : tensor<3xbf16> into tensor<4xbf16>[tensor<3xi8>]
  return %0 : tensor<4xbf16>
}

func.func @rows(%d: tensor<3xf16>, %u: tensor<?xf16>, %r: tensor<?xui32>) -> tensor<3xf16> {
  %0 = scatter.rows add %u into %d[%r] axis -1 bounds drop schedule segments {accumulate_f32, include_self = false}
      : tensor<?xf16> into tensor<3xf16>[tensor<?xui32>]
  return %0 : tensor<3xf16>
}

func.func @in_place(%d: memref<3xui8>, %u: memref<4xui8>, %r: memref<4xi64>) {
  scatter.rows sub %u into %d[%r] axis 0 schedule privatized {reassoc} : memref<4xui8> into memref<3xui8>[memref<4xi64>]
  scatter.rows div %u into %d[%r] axis 0 : memref<4xui8> into memref<3xui8>[memref<4xi64>]
  return
}

func.func @overwrites(%d: tensor<2x3xf64>, %u: tensor<2x2xf64>, %s: tensor<2xi32>) -> tensor<2x3xf64> {
  %0 = scatter.window %u into %d[%s] axis 1 circular : tensor<2x2xf64> into tensor<2x3xf64>[tensor<2xi32>]
  %1 = scatter.rows none %u into %0[%s] axis 1 bounds drop : tensor<2x2xf64> into tensor<2x3xf64>[tensor<2xi32>]
  return %1 : tensor<2x3xf64>
}

func.func @reads(%d: tensor<3xi16>, %t: tensor<3x1xi64>, %r: tensor<3xi64>)
    -> (tensor<3xi16>, tensor<3xi16>, tensor<3xi16>) {
  %init = tensor.empty() : tensor<3xi16>
  %0 = scatter.gather_nd %d[%t] into %init bounds drop {wrap_negative = false}
      : tensor<3xi16>[tensor<3x1xi64>] into tensor<3xi16>
  %1 = scatter.gather_elements %d[%r] into %init axis 0 bounds clamp {wrap_negative = false}
      : tensor<3xi16>[tensor<3xi64>] into tensor<3xi16>
  %2 = scatter.gather_rows %d[%r] into %init axis 0 bounds drop : tensor<3xi16>[tensor<3xi64>] into tensor<3xi16>
  return %0, %1, %2 : tensor<3xi16>, tensor<3xi16>, tensor<3xi16>
}

func.func @errors(%r: tensor<?xi8>, %n: index, %kind: index) -> tensor<?xi8> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %ok1 = arith.cmpi ne, %kind, %c1 : index
  %ok2 = arith.cmpi ne, %kind, %c2 : index
  %ok3 = arith.cmpi ne, %kind, %c3 : index
  %ok5 = arith.cmpi ne, %kind, %c5 : index
  scatter.require %ok1, index "kind {}"(%kind)
  scatter.require %ok2, shape "kind {u}"(%kind)
  scatter.require %ok3, zero_division "no numbers"
  scatter.require %ok5, memory "kinds {} and {}"(%kind, %n)
  %0 = scatter.check %r in [%n] axis 0 {clamp} : tensor<?xi8>
  %1 = scatter.check %0 in [%n] axis 2 {is_unsigned, wrap_negative = false} : tensor<?xi8>
  return %1 : tensor<?xi8>
}

func.func @normal_form(%d: tensor<3xi32>, %u: tensor<4xi32>, %r: tensor<4xi8>) -> (tensor<3xi32>, tensor<3xi32>) {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %starts = tensor.empty() : tensor<4xi32>
  %order = tensor.empty() : tensor<4xi32>
  %plan:2 = scatter.sort %r into %starts, %order {if_profitable, is_unsigned}
      : tensor<4xi8> into tensor<4xi32>, tensor<4xi32>
  %0 = scatter.generic max (%e) to (%c4) into %d[key] plan(%plan#0, %plan#1 : tensor<4xi32>, tensor<4xi32>)
      {drop, is_unsigned, reassoc, sorted, unique, schedule = #scatter<schedule atomic>} : tensor<3xi32> {
    %index = tensor.extract %r[%e] : tensor<4xi8>
    %row = scatter.key %index in %c3 unsigned : i8
    %update = tensor.extract %u[%e] : tensor<4xi32>
    scatter.yield %update at [%row] : i32
  }
  %1 = scatter.generic none (%i) into %d[%i] : tensor<3xi32> {
    %position = arith.index_cast %i : index to i32
    scatter.yield %position : i32
  }
  return %0, %1 : tensor<3xi32>, tensor<3xi32>
}

func.func @defaults(%d: tensor<2xcomplex<f64>>, %w: tensor<2xui64>, %r: tensor<2xindex>)
    -> (tensor<2xcomplex<f64>>, tensor<2xui64>) {
  %0 = scatter.rows mul %d into %d[%r] axis 0 {bounds = #scatter<bounds error>, schedule = #scatter<schedule auto>}
      : tensor<2xcomplex<f64>> into tensor<2xcomplex<f64>>[tensor<2xindex>]
  %1 = scatter.rows mean %w into %w[%r] axis 0 : tensor<2xui64> into tensor<2xui64>[tensor<2xindex>]
  return %0, %1 : tensor<2xcomplex<f64>>, tensor<2xui64>
}

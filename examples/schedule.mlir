// Schedules one kernel by hand: the root of the sum of squared rows, in blocks of 16 columns.
//   scatter-opt --transform-interpreter examples/schedule.mlir

!rows = tensor<?x64xf32>
!sums = tensor<4x64xf32>

func.func @pool(%at: tensor<?xi64>, %rows: !rows) -> !sums {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !sums
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
  %squares = linalg.square ins(%rows : !rows) outs(%rows : !rows) -> !rows
  %sums = scatter.rows add %squares into %zeros[%at] axis 0 : !rows into !sums[tensor<?xi64>]
  %roots = linalg.sqrt ins(%sums : !sums) outs(%empty : !sums) -> !sums
  return %roots : !sums
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
    %scatter = transform.structured.match ops{["scatter.rows"]} in %root : (!op) -> !op
    %generic = transform.scatter.generalize %scatter : (!op) -> !op
    %fused = transform.scatter.fuse %root : (!op) -> !op

    // The bufferization is the user's own.
    %module = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %fused
        {bufferize_function_boundaries = true} : (!op) -> !op

    %sum = transform.structured.match ops{["scatter.generic"]}
        attributes {reduction = #scatter<reduction add>} in %module : (!op) -> !op
    %kernel = transform.scatter.schedule %sum "split" with {tasks = 2, block = 16} : (!op) -> !op
    transform.scatter.lower %module to "vector" : !op
    transform.yield
  }
}

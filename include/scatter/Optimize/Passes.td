//===- Passes.td - The optimizer ---------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_OPTIMIZE_PASSES_TD
#define SCATTER_OPTIMIZE_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar OptimizerDialects = [
  "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
  "::mlir::scatter::ScatterDialect", "::mlir::tensor::TensorDialect"
];

def InferShapesPass : Pass<"scatter-infer-shapes"> {
  let summary = "Refine unranked and dynamic tensor types";
  let description = [{
    Each operand of a scatter or gather tells about the others, by the op's shape
    rule. What is learned flows down through tensor and linalg ops to function
    results and their calls, and up into the linalg ops that feed only that op.
    Function arguments keep their types.

    A size that is learned rather than proved keeps its run-time check, as a
    `scatter.require`. Sizes that contradict each other are an error at the op.
  }];
  let dependentDialects = OptimizerDialects;
}

def OptimizePass : Pass<"scatter-optimize"> {
  let summary = "Infer shapes, recover structure, canonicalize and fold";
  let description = [{
    Evaluates each index tensor symbolically through the ops that build it. An op
    whose indices are all affine becomes `tensor.insert_slice` or
    `tensor.extract_slice`. Otherwise its affine components become loops, and it
    becomes the named op with the smallest index tensor. Reductions that
    exporters spell as several ops are merged.

    Results keep their bits and errors keep their text. A constant index that is
    out of range is an error at compile time.
  }];
  let dependentDialects = OptimizerDialects;
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Say what was proved about each op, and why a rewrite did not fire">
  ];
}

def ScatterDescribeIndices : Pass<"scatter-describe-indices"> {
  let summary = "Report what is proved about each index, as JSON remarks";
  let description = [{
    Gives the index analysis to tools that rewrite something other than MLIR,
    such as `mlir-scatter simplify`. The IR is not changed. Each scatter and
    gather gets one remark, which is `null` or an object:

    | Key | Value |
    |---|---|
    | `loops` | for each dimension of the values, the sizes of the loops that run over it |
    | `dims` | for each dimension of the data: its `index`, the `loops` that this depends on, its `stripe` (`offset + stride * loop`) if it is one, and whether that is the `whole` dimension |
    | `summary` | the same as a sentence |

    An expression is a number, `null` if it is unknown, or a list of an operator
    and its operands. The leaves are `["loop", n]`, `["scalar", argument]`,
    `["size", argument, dim]` and `["element", argument or table, position...]`.
  }];
}

#endif // SCATTER_OPTIMIZE_PASSES_TD

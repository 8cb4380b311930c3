//===- Passes.td - Other dialects' scatters ----------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_FOREIGNTOSCATTER_PASSES_TD
#define SCATTER_CONVERSION_FOREIGNTOSCATTER_PASSES_TD

include "mlir/Pass/PassBase.td"

class ForeignPass<string name> : Pass<name> {
  let dependentDialects = [
    "arith::ArithDialect", "complex::ComplexDialect", "func::FuncDialect",
    "linalg::LinalgDialect", "math::MathDialect", "scatter::ScatterDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

def ConvertOnnxToScatterPass : ForeignPass<"convert-onnx-to-scatter"> {
  let summary = "Convert onnx-mlir's scatters and gathers";
  let description = [{
    Converts `onnx.ScatterND`, `ScatterElements`, `Scatter`, `TensorScatter`,
    `Gather`, `GatherND` and `GatherElements`. Ops are matched by name, so their
    dialect need not be registered. One that cannot be converted stays, with a
    remark.
  }];
  let options = [
    Option<"standalone", "standalone", "bool", "false",
           "Also remove onnx.EntryPoint and convert onnx.Return">
  ];
}

def ConvertTorchToScatterPass : ForeignPass<"convert-torch-to-scatter"> {
  let summary = "Convert torch-mlir's scatters and gathers";
  let description = [{
    Converts the ONNX scatters and gathers that `torch.operator` carries, and
    the `torch.aten` ones, on value tensors. `torch_c.to_builtin_tensor` and
    `torch_c.from_builtin_tensor` join the result to the remaining torch ops.
    Ops are matched by name, so their dialect need not be registered. One that
    cannot be converted stays, with a remark.
  }];
  let options = [
    Option<"standalone", "standalone", "bool", "false",
           "Also give builtin tensor types to functions that nothing calls">
  ];
}

def ConvertStableHloToScatterPass
    : ForeignPass<"convert-stablehlo-to-scatter"> {
  let summary = "Convert StableHLO's scatter and gather";
  let description = [{
    Converts `stablehlo.scatter` and `stablehlo.gather` with any windows,
    batching dimensions and combiner. Negative indices do not wrap. A gather clamps, and a
    scatter drops a window unless all of it is in range, as XLA does. Ops are
    matched by name, so their dialect need not be registered. One that cannot
    be converted stays, with a remark.

    The integer arithmetic and the data movement that feed a converted op become
    `linalg` and `tensor` ops, where `scatter-optimize` can analyze them. A function
    that JAX has emitted is converted whole if it holds only the ops that JAX's
    indexing and its gradients consist of.
  }];
  let options = [
    Option<"producers", "producers", "bool", "true",
           "Also convert the index arithmetic that feeds a converted op">,
    Option<"partialWindows", "partial-windows", "bool", "false",
           "Drop single elements, as the StableHLO specification says">
  ];
}

def ConvertTensorToScatterPass : ForeignPass<"convert-tensor-to-scatter"> {
  let summary = "Convert `tensor.scatter` and `tensor.gather`";
  let description = [{
    Gives these two ops the lowering that they lack upstream. An index out of
    range, which they leave undefined, becomes an index error.
  }];
}

#endif // SCATTER_CONVERSION_FOREIGNTOSCATTER_PASSES_TD

//===- Passes.td - Gradients -------------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_DIFFERENTIATE_PASSES_TD
#define SCATTER_DIFFERENTIATE_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScatterDifferentiate : Pass<"scatter-differentiate", "::mlir::ModuleOp"> {
  let summary = "Add the vector-Jacobian product of a function";
  let description = [{
    For a function `@f` on tensors, adds `@f_vjp`. It takes the arguments of `@f`
    and then one cotangent for each float or complex result, and returns one
    gradient for each float or complex argument. It is made of named scatter ops
    and `linalg.generic`, so it is optimized like any other function, and can be
    differentiated in turn.

    The pass knows the scatters, the gathers, `scatter.window`, linalg ops that
    are element-wise or sum, and tensor slices, casts and reshapes. Any other op
    on the way of a gradient is an error. An op with the unit attribute
    `scatter.detach` yields constants. Complex gradients are conjugated, as in
    PyTorch.

    `@f_vjp` recomputes only the part of `@f` that it needs, so it may not raise
    every error that `@f` would. Its attribute `scatter.reads` lists the
    arguments whose elements it reads; of the others it uses at most the shape.
  }];
  let options = [
    Option<"function", "function", "std::string", /*default=*/"",
           "The function; by default, each public one with a float or complex "
           "argument and result">,
    ListOption<"wrt", "wrt", "unsigned",
               "The positions of the arguments to return gradients for">,
    Option<"takeResults", "take-results", "bool", /*default=*/"false",
           "Take the function's results, before the cotangents, rather than "
           "recompute them">,
    Option<"replace", "replace", "bool", /*default=*/"false",
           "Put the product in the place of the function, under its name">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::complex::ComplexDialect",
    "::mlir::math::MathDialect", "::mlir::scatter::ScatterDialect"
  ];
}

#endif // SCATTER_DIFFERENTIATE_PASSES_TD

//===- TransformOps.td - The stages, on handles ------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PIPELINES_TRANSFORMOPS_TD
#define SCATTER_PIPELINES_TRANSFORMOPS_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/IR/TransformTypes.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Consumes its handle, and works on one payload op at a time.
class Scatter_TransformOp<string mnemonic>
    : Op<Transform_Dialect, "scatter." # mnemonic, [
        FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface,
        DeclareOpInterfaceMethods<TransformOpInterface>]>;

def ScatterGeneralizeOp : Scatter_TransformOp<"generalize"> {
  let summary = "Rewrite named ops into the normal form";
  let description = [{
    Does what `scatter-generalize` does to each target, which is a scatter or a
    gather. Consumes the handle, and returns the `scatter.generic` ops that replace
    the targets: one for a plain scatter, and several for a `mean`, say.

    ```mlir
    %generics = transform.scatter.generalize %scatter : (!transform.any_op) -> !transform.any_op
    ```
  }];
  let arguments = (ins TransformHandleTypeInterface:$target);
  let results = (outs TransformHandleTypeInterface:$generics);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}

def ScatterFuseOp : Scatter_TransformOp<"fuse"> {
  let summary = "Fuse producers and epilogues into the normal form";
  let description = [{
    Runs `scatter-fuse` on each target, which is a function or a module. Consumes
    the handle, and returns a new one to the same ops.

    ```mlir
    %fused = transform.scatter.fuse %function : (!transform.any_op) -> !transform.any_op
    ```
  }];
  let arguments = (ins TransformHandleTypeInterface:$target);
  let results = (outs TransformHandleTypeInterface:$fused);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}

def ScatterScheduleOp : Scatter_TransformOp<"schedule"> {
  let summary = "Choose the schedule of a kernel";
  let description = [{
    A `scatter.kernel` gets the schedule and the parameters. A `scatter.generic` on
    memrefs first becomes a kernel, with the maps around it. A schedule that is not
    legal is a silenceable failure that gives the reason. Consumes the handle, and
    returns the kernels.

    ```mlir
    %kernel = transform.scatter.schedule %generic "split" with {tasks = 4, block = 16}
        : (!transform.any_op) -> !transform.any_op
    ```

    A named scatter, or a generic on tensors, takes no parameters. It gets the
    `schedule` attribute, which `scatter-choose-schedules` follows, and is returned.
  }];
  let arguments = (ins TransformHandleTypeInterface:$target, StrAttr:$schedule,
                       DefaultValuedAttr<DictionaryAttr, "{}">:$parameters);
  let results = (outs TransformHandleTypeInterface:$scheduled);
  let assemblyFormat = [{
    $target $schedule (`with` $parameters^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def ScatterLowerOp : Scatter_TransformOp<"lower"> {
  let summary = "Lower ops on memrefs where they stand";
  let description = [{
    Does what `scatter-lower-ops` does to each target, or to the ops in it. `to` is
    `"loops"` or `"vector"`. Consumes the handle.

    ```mlir
    transform.scatter.lower %kernel to "vector" : !transform.any_op
    ```
  }];
  let arguments = (ins TransformHandleTypeInterface:$target,
                       DefaultValuedStrAttr<StrAttr, "loops">:$to,
                       DefaultValuedAttr<I32Attr, "0">:$vector_bits);
  let assemblyFormat = "$target (`to` $to^)? attr-dict `:` type($target)";
  let hasVerifier = 1;
}

#endif // SCATTER_PIPELINES_TRANSFORMOPS_TD

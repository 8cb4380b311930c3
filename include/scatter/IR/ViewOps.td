//===- ViewOps.td - Views of strided buffers ---------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_VIEWOPS_TD
#define SCATTER_IR_VIEWOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"
include "scatter/IR/ScatterBase.td"

// Yields the elements of `source` under another layout.
class Scatter_LayoutOp<string mnemonic, dag extra, list<Trait> traits = []>
    : Scatter_Op<mnemonic, traits # [
        AllElementTypesMatch<["source", "result"]>,
        DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = !con((ins AnyStridedMemRef:$source), extra);
  let results = (outs AnyStridedMemRef:$result);
  let hasVerifier = 1;
}

// The same, and always on the storage of `source`.
class Scatter_AliasOp<string mnemonic, dag extra>
    : Scatter_LayoutOp<mnemonic, extra, [ViewLikeOpInterface]> {
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

defvar Scatter_NewShape = (ins Variadic<Index>:$sizes,
                               DenseI64ArrayAttr:$static_sizes);
defvar Scatter_NewShapeFormat = [{
  $source `as` custom<DynamicIndexList>($sizes, $static_sizes) attr-dict
  `:` type($source) `to` type($result)
}];

def Scatter_ViewOp : Scatter_AliasOp<"view", Scatter_NewShape> {
  let summary = "The same storage under a new shape";
  let description = [{
    Never copies, so a write to the result is a write to `source`, and the
    reverse. The elements keep their row-major order. One size may be -1, which
    stands for whatever makes the element counts equal.

    It is an error if the counts differ, or if no strides express the new shape.
    The verifier reports what the types decide; the rest is a shape error at run
    time.

    ```mlir
    %pairs = scatter.view %base as [%n, -1, 2]
        : memref<?x8xf32> to memref<?x?x2xf32>
    ```

    In all view ops, the result type may leave any size, stride or offset
    dynamic, but may state only those that follow from the operands' types.
  }];
  let assemblyFormat = Scatter_NewShapeFormat;
}

def Scatter_ViewAsOp : Scatter_AliasOp<"view_as",
    (ins AnyTypeOf<[AnyRankedTensor, AnyMemRef], "ranked tensor or memref",
                   "::mlir::ShapedType">:$other)> {
  let summary = "The same storage under the shape of another value";
  let description = [{
    `scatter.view` with the sizes of `other`, whose elements are not read.

    ```mlir
    %grid = scatter.view_as %flat, %other
        : memref<12xf32>, memref<3x4xi64> to memref<3x4xf32>
    ```
  }];
  let assemblyFormat = [{
    $source `,` $other attr-dict
    `:` type($source) `,` type($other) `to` type($result)
  }];
}

def Scatter_TransposeOp : Scatter_AliasOp<"transpose",
    (ins DenseI64ArrayAttr:$permutation)> {
  let summary = "The same storage with its dimensions permuted";
  let description = [{
    Dimension `d` of the result is dimension `permutation[d]` of `source`.

    ```mlir
    %columns = scatter.transpose %base by [1, 0]
        : memref<3x4xf32> to memref<4x3xf32, strided<[1, 4]>>
    ```
  }];
  let assemblyFormat = [{
    $source `by` $permutation attr-dict `:` type($source) `to` type($result)
  }];
}

def Scatter_ReshapeOp : Scatter_LayoutOp<"reshape", Scatter_NewShape> {
  let summary = "A view under a new shape where there is one, else a copy";
  let description = [{
    Like `scatter.view`, but where no strides express the new shape, the result
    is a new row-major buffer. Buffer deallocation frees it after the op has
    been lowered.

    ```mlir
    %flat = scatter.reshape %columns as [-1]
        : memref<4x3xf32, strided<[1, 4]>> to memref<12xf32>
    ```
  }];
  let assemblyFormat = Scatter_NewShapeFormat;
}

def Scatter_ContiguousOp : Scatter_LayoutOp<"contiguous", (ins)> {
  let summary = "The source if it is contiguous, else a row-major copy";
  let description = [{
    ```mlir
    %dense = scatter.contiguous %columns
        : memref<4x3xf32, strided<[1, 4]>> to memref<4x3xf32>
    ```
  }];
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
}

def Scatter_IsContiguousOp : Scatter_Op<"is_contiguous", [Pure]> {
  let summary = "Whether the elements lie in row-major order with no gaps";
  let description = [{
    The offset does not matter, nor does the stride of a dimension of size 1. A
    memref with no elements is contiguous. Folds where the type decides.

    ```mlir
    %dense = scatter.is_contiguous %view : memref<?x?xf32, strided<[?, ?]>>
    ```
  }];
  let arguments = (ins AnyStridedMemRef:$source);
  let results = (outs I1:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasFolder = 1;
}

#endif // SCATTER_IR_VIEWOPS_TD

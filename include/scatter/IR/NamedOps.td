//===- NamedOps.td - The ops that people read and write ----*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_NAMEDOPS_TD
#define SCATTER_IR_NAMEDOPS_TD

include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "scatter/IR/ScatterBase.td"
include "scatter/IR/ScatterInterfaces.td"

// Writes into its destinations: in place on memrefs, as results on tensors.
class Scatter_DestinationOp<string mnemonic, list<Trait> traits = []>
    : Scatter_Op<mnemonic, traits # [
        DestinationStyleOpInterface, InferTypeOpAdaptor,
        DeclareOpInterfaceMethods<ConditionallySpeculatable>,
        DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

class Scatter_ScatterOp<string mnemonic, dag placement, string placementFormat>
    : Scatter_DestinationOp<mnemonic, [
        ScatterOpInterface, AllElementTypesMatch<["data", "updates"]>]> {
  let arguments = !con(
      (ins Scatter_Values:$updates, Scatter_Indices:$indices,
           Scatter_Values:$data, Optional<Scatter_ShapedOf<I64>>:$arg),
      placement,
      (ins Scatter_ReductionAttr:$reduction, Scatter_DefaultBoundsAttr:$bounds,
           DefaultValuedAttr<BoolAttr, "true">:$wrap_negative,
           DefaultValuedAttr<BoolAttr, "true">:$include_self,
           UnitAttr:$unique, UnitAttr:$sorted, UnitAttr:$reassoc,
           UnitAttr:$accumulate_f32,
           Scatter_DefaultScheduleAttr:$schedule));
  let results = (outs Variadic<AnyTensor>:$results);
  let assemblyFormat = [{
    `` $reduction $updates `into` $data `[` $indices `]`
  }] # placementFormat # [{
    oilist(`bounds` `` $bounds | `schedule` `` $schedule
           | `arg` `(` $arg `:` type($arg) `)`)
    attr-dict `:` type($updates) `into` type($data) `[` type($indices) `]`
  }];
  let extraClassDeclaration = [{
    ::mlir::TypedValue<::mlir::ShapedType> getValues() { return getUpdates(); }
    ::mlir::OpOperand &getValuesMutable() { return getUpdatesMutable(); }
    ::mlir::FailureOr<Addressing> getAddressing();
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return {*this, getDataMutable().getOperandNumber(), getArg() ? 2u : 1u};
    }
  }];
}

def Scatter_NdOp : Scatter_ScatterOp<"nd",
    (ins DefaultValuedAttr<ConfinedAttr<I64Attr, [IntNonNegative]>,
                           "0">:$batch_dims),
    "(`batch_dims` $batch_dims^)?"> {
  let summary = "Combine slices into the positions that index tuples name";
  let description = [{
    The last dimension of `indices` holds tuples of `k` components:
    `out[indices[i..., :]] op= updates[i...]`. `updates` has the shape
    `indices.shape[:-1] + data.shape[k:]`. With `batch_dims b`, the first `b`
    dimensions of all three operands run together and the tuples address the
    dimensions after them.

    ```mlir
    %out = scatter.nd add %updates into %data[%indices]
        : tensor<5x8xf32> into tensor<4x4x8xf32>[tensor<5x2xi64>]
    ```

    The three scatters take the same options:

    | Option | Meaning |
    |---|---|
    | `bounds error`, `drop`, `clamp`, `assume` | what an index out of range does |
    | `wrap_negative = false` | a negative index is out of range |
    | `include_self = false` | an element that is updated starts from its first update |
    | `unique` | a promise: no two updates reach one element |
    | `sorted` | a promise: the wrapped indices never decrease, for each batch position |
    | `reassoc` | a float reduction may be reordered |
    | `accumulate_f32` | f16 and bf16 accumulate in f32 and round once |
    | `schedule segments`, ... | use this schedule where it is legal |
    | `arg(%init : type)` | also yield the position of the update that wins `min` or `max` |

    `arg` has the shape of `data`, and every element of it is overwritten. A
    position counts along `axis`, or over the tuples of one batch in row-major
    order. The first of equals wins, and the old value comes before every
    update. Where no update wins, the position is the number of updates.
  }];
}

def Scatter_ElementsOp : Scatter_ScatterOp<"elements", (ins SI64Attr:$axis),
                                           "`axis` $axis"> {
  let summary = "Combine each element into the position its own index names";
  let description = [{
    With axis 1, `out[i, indices[i, j, k], k] op= updates[i, j, k]`. The ranks
    are equal. `indices` is no larger than `updates` and, off the axis, no
    larger than `data`. Updates of rank 0 are one value for every index. The
    options are those of `scatter.nd`.

    ```mlir
    %out = scatter.elements max %updates into %data[%indices] axis 1 bounds drop
        : tensor<4x3xf32> into tensor<4x9xf32>[tensor<4x3xi64>]
    ```
  }];
}

def Scatter_RowsOp : Scatter_ScatterOp<"rows", (ins SI64Attr:$axis),
                                       "`axis` $axis"> {
  let summary = "Combine whole slices into the positions a 1-D index names";
  let description = [{
    With axis 1, `out[i, indices[j], k] op= updates[i, j, k]`. `updates` has the
    shape of `data`, but for one slice per index along the axis. The options are
    those of `scatter.nd`.

    ```mlir
    %out = scatter.rows mean %updates into %data[%indices] axis 0
        {include_self = false}
        : tensor<?x64xf32> into tensor<?x64xf32>[tensor<?xi64>]
    ```
  }];
}

def Scatter_CombineOp : Scatter_DestinationOp<"combine", [
    SameVariadicOperandSize, SingleBlock]> {
  let summary = "Scatter with a combiner that a region gives";
  let description = [{
    Places its updates like `scatter.nd`, `scatter.elements` or `scatter.rows`,
    and applies the region to the old value and each update, in order. For `nd`,
    `axis` is the number of batch dimensions. `bounds`, `wrap_negative`, `unique`,
    `sorted` and `schedule` are as in `scatter.nd`.

    Several destinations of one shape may be updated together. The region then
    takes all the old values and then all the updates. It works on scalars, with
    signless integers, and has no side effects.

    ```mlir
    %best, %who = scatter.combine rows %values, %labels into %most, %whose[%indices] axis 0
        : tensor<9xf32>, tensor<9xi32> into tensor<4xf32>, tensor<4xi32>[tensor<9xi64>] {
    ^bb0(%old: f32, %old_label: i32, %new: f32, %new_label: i32):
      %wins = arith.cmpf ogt, %new, %old : f32
      %value = arith.select %wins, %new, %old : f32
      %label = arith.select %wins, %new_label, %old_label : i32
      scatter.return %value, %label : f32, i32
    }
    ```

    If each result is a known reduction of its own two arguments, the op
    canonicalizes to the scatters with those reductions.
  }];
  let arguments = (ins Variadic<Scatter_ShapedOf<Scatter_ValueElement>>:$updates,
                       Scatter_Indices:$indices,
                       Variadic<Scatter_ShapedOf<Scatter_ValueElement>>:$data,
                       Scatter_FormAttr:$form, SI64Attr:$axis,
                       Scatter_DefaultBoundsAttr:$bounds,
                       DefaultValuedAttr<BoolAttr, "true">:$wrap_negative,
                       UnitAttr:$unique, UnitAttr:$sorted,
                       Scatter_DefaultScheduleAttr:$schedule);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    `` $form $updates `into` $data `[` $indices `]` `axis` $axis
    oilist(`bounds` `` $bounds | `schedule` `` $schedule)
    attr-dict `:` type($updates) `into` type($data) `[` type($indices) `]`
    $combiner
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getDataMutable(); }
    /// Builds the scatter that has the options of this op and one of its
    /// destinations.
    ScatterOpInterface buildPart(OpBuilder &builder, unsigned number,
                                 Reduction reduction = Reduction::None);
    /// Builds the errors for destinations whose shapes differ.
    void buildSameShapeChecks(OpBuilder &builder);
  }];
  let hasRegionVerifier = 1;
}

def Scatter_WindowOp : Scatter_DestinationOp<"window", [
    AllElementTypesMatch<["data", "updates"]>]> {
  let summary = "Overwrite a run of positions from a per-batch start";
  let description = [{
    With axis 2, `out[b, h, starts[b] + s, c] = updates[b, h, s, c]`, as in a
    key-value cache. Dimension 0 is the batch, so the axis is a later one.
    `updates` has the shape of `data`, and may be shorter along the axis.

    A linear window that starts below 0 or runs past the end is an index error.
    A `circular` window takes each position modulo the size of the axis, rounding
    down, so any start is valid.

    ```mlir
    %out = scatter.window %updates into %cache[%starts] axis 2 circular
        : tensor<2x8x1x64xf16> into tensor<2x8x512x64xf16>[tensor<2xi64>]
    ```
  }];
  let arguments = (ins Scatter_Values:$updates, Scatter_Indices:$starts,
                       Scatter_Values:$data, SI64Attr:$axis,
                       UnitAttr:$circular);
  let results = (outs Variadic<AnyTensor>:$results);
  let assemblyFormat = [{
    $updates `into` $data `[` $starts `]` `axis` $axis (`circular` $circular^)?
    attr-dict `:` type($updates) `into` type($data) `[` type($starts) `]`
  }];
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getDataMutable(); }
  }];
}

//===----------------------------------------------------------------------===//
// Gathers
//===----------------------------------------------------------------------===//

class Scatter_GatherOp<string mnemonic, dag placement, string placementFormat>
    : Scatter_DestinationOp<mnemonic, [
        IndexedOpInterface, AllElementTypesMatch<["data", "init"]>]> {
  let arguments = !con(
      (ins Scatter_Values:$data, Scatter_Indices:$indices,
           Scatter_Values:$init),
      placement,
      (ins Scatter_DefaultBoundsAttr:$bounds,
           DefaultValuedAttr<BoolAttr, "true">:$wrap_negative));
  let results = (outs Variadic<AnyTensor>:$results);
  let builders = [
    // On ranked tensors, into a new `tensor.empty`. For `gather_nd`, `axis` is
    // the number of batch dimensions, and the tuples have a static length.
    OpBuilder<(ins "Value":$data, "Value":$indices, "int64_t":$axis,
                   CArg<"Bounds", "Bounds::Error">:$bounds,
                   CArg<"bool", "true">:$wrapNegative)>
  ];
  let assemblyFormat = "$data `[` $indices `]` `into` $init" # placementFormat # [{
    oilist(`bounds` `` $bounds)
    attr-dict `:` type($data) `[` type($indices) `]` `into` type($init)
  }];
  let extraClassDeclaration = [{
    ::mlir::TypedValue<::mlir::ShapedType> getValues() { return getInit(); }
    ::mlir::OpOperand &getValuesMutable() { return getInitMutable(); }
    ::mlir::FailureOr<Addressing> getAddressing();
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
  }];
}

def Scatter_GatherNdOp : Scatter_GatherOp<"gather_nd",
    (ins DefaultValuedAttr<ConfinedAttr<I64Attr, [IntNonNegative]>,
                           "0">:$batch_dims),
    "(`batch_dims` $batch_dims^)?"> {
  let summary = "Read the slices that index tuples name";
  let description = [{
    The adjoint of `scatter.nd`: `out[i...] = data[indices[i..., :]]`. Every
    element of `init` is overwritten. In all three gathers, `bounds drop` reads
    zero for an index that is out of range.

    ```mlir
    %out = scatter.gather_nd %data[%indices] into %init
        : tensor<4x4x8xf32>[tensor<5x2xi64>] into tensor<5x8xf32>
    ```
  }];
}

def Scatter_GatherElementsOp : Scatter_GatherOp<"gather_elements",
    (ins SI64Attr:$axis), "`axis` $axis"> {
  let summary = "Read one element for each index";
  let description = [{
    The adjoint of `scatter.elements`: with axis 1,
    `out[i, j, k] = data[i, indices[i, j, k], k]`.

    ```mlir
    %out = scatter.gather_elements %data[%indices] into %init axis 1
        : tensor<4x9xf32>[tensor<4x3xi64>] into tensor<4x3xf32>
    ```
  }];
}

def Scatter_GatherRowsOp : Scatter_GatherOp<"gather_rows",
    (ins SI64Attr:$axis), "`axis` $axis"> {
  let summary = "Read whole slices along an axis";
  let description = [{
    The adjoint of `scatter.rows`: with axis 1,
    `out[i, j..., k] = data[i, indices[j...], k]`. As in ONNX's Gather,
    `indices` may have any rank.

    ```mlir
    %out = scatter.gather_rows %data[%indices] into %init axis 0
        : tensor<?x64xf32>[tensor<?xi64>] into tensor<?x64xf32>
    ```
  }];
}

//===----------------------------------------------------------------------===//
// Sizes and checks
//===----------------------------------------------------------------------===//

def Scatter_ExtentOp : Scatter_Op<"extent", [
    DeclareOpInterfaceMethods<ConditionallySpeculatable>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "The smallest size that holds every index";
  let description = [{
    Yields `max(indices) + 1`, or 0 where no index is 0 or more. A result too
    large for `index` saturates.

    ```mlir
    %size = scatter.extent %indices : tensor<?xi64>
    ```
  }];
  let arguments = (ins Scatter_Indices:$indices);
  let results = (outs Index:$result);
  let assemblyFormat = "$indices attr-dict `:` type($indices)";
  let hasFolder = 1;
}

def Scatter_CheckOp : Scatter_Op<"check", [
    InferTypeOpAdaptor, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Raise an index error for the first index out of range";
  let description = [{
    Tests `indices` against one size, or with `tuples`, component `c` of the last
    dimension against size `c`. The error names the first bad index in row-major
    order, its position, its range and its axis, which is `axis` plus `c`. With
    `clamp`, only an index into a size of 0 is bad. `is_unsigned` reads signless
    indices as unsigned.

    `position` maps the place of a bad index to the position that the error
    names. A rewrite that reshapes the indices uses it to keep the error's text.

    On tensors the op yields the indices unchanged, so that it comes before
    whatever uses them.

    ```mlir
    %valid = scatter.check %indices in [%size] axis 0 : tensor<?xi64>
    ```
  }];
  let arguments = (ins Scatter_Indices:$indices, Variadic<Index>:$sizes,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$axis,
                       UnitAttr:$tuples, UnitAttr:$clamp, UnitAttr:$is_unsigned,
                       DefaultValuedAttr<BoolAttr, "true">:$wrap_negative,
                       OptionalAttr<AffineMapAttr>:$position);
  let results = (outs Optional<AnyTensor>:$result);
  let builders = [
    OpBuilder<(ins "Value":$indices, "ValueRange":$sizes, "int64_t":$axis,
                   "bool":$tuples, "bool":$clamp, "bool":$isUnsigned,
                   "bool":$wrapNegative), [{
      build($_builder, $_state, indices, sizes, axis, tuples, clamp, isUnsigned,
            wrapNegative, AffineMapAttr());
    }]>
  ];
  let extraClassDeclaration = [{
    /// The position that the error names for the element of `indices` at
    /// `actual`. Builds only `arith` ops.
    SmallVector<Value> buildReportedPosition(OpBuilder &builder,
                                             ValueRange actual);
  }];
  let assemblyFormat = [{
    (`tuples` $tuples^)? $indices `in` ` ` `[` $sizes `]` `axis` $axis attr-dict
    `:` type($indices)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Scatter_RequireOp : Scatter_Op<"require", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Raise an error unless a condition holds";
  let description = [{
    Like `cf.assert`, with a class of error and run-time numbers. Each `{}` in
    the message stands for the next argument as a signed number, and each `{u}`
    as an unsigned one. The report also names the op's location.

    ```mlir
    scatter.require %same, shape "expected {} rows, but got {}"(%want, %have)
    ```
  }];
  let arguments = (ins I1:$condition, Scatter_ErrorKindAttr:$kind,
                       StrAttr:$message, Variadic<Index>:$args);
  let assemblyFormat = [{
    $condition `,` `` $kind $message (`(` $args^ `)`)? attr-dict
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

#endif // SCATTER_IR_NAMEDOPS_TD

//===- KernelOps.td - The normal form that back ends lower -*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_KERNELOPS_TD
#define SCATTER_IR_KERNELOPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "scatter/IR/ScatterBase.td"

def Scatter_GenericOp : Scatter_Op<"generic", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, SingleBlock,
    RecursiveMemoryEffects, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                              ["reifyResultShapes"]>]> {
  let summary = "The normal form of every scatter, gather and map";
  let description = [{
    Runs a nest of loops in row-major order. At each point the body yields a
    value and keys, and the value is combined into one element of the
    destination. Each destination dimension is bound to a loop or to the next
    key. The body reads its inputs with `tensor.extract` or `memref.load` and has
    no other effect, so fusing a producer is inlining it.

    ```mlir
    %out = scatter.generic add (%e, %f) to (%edges, %width) into %data[key, %f]
        : tensor<?x?xf32> {
      %index = tensor.extract %indices[%e] : tensor<?xi64>
      %row = scatter.key %index in %nodes wrap : i64
      %update = tensor.extract %updates[%e, %f] : tensor<?x?xf32>
      scatter.yield %update at [%row] : f32
    }
    ```

    A bound loop must be no longer than its dimension, and a key must be in
    range; with `drop`, a point with a key out of range is skipped instead,
    and its value is never computed.
    Integers are signless, and `is_unsigned` selects the unsigned `div`, `min` and
    `max`. `mean` is not a combiner. On memrefs, the body must not read the
    destination, except that a map may read the element it is about to write.

    With the reduction `custom`, the `scatter.yield` holds the combiner.

    Without `to`, the op is a *map*: its loops span the destination, in order,
    and overwrite all of it.

    ```mlir
    %zeros = scatter.generic none (%i) into %empty[%i] : tensor<?xf32> {
      %zero = arith.constant 0.0 : f32
      scatter.yield %zero : f32
    }
    ```

    `plan(%starts, %order : type, type)` gives the result of `scatter.sort` on
    the op's one key, which a back end may use or ignore.
  }];
  let arguments = (ins Scatter_ShapedOf<Scatter_KernelElement>:$dest,
                       Variadic<Index>:$sizes,
                       Variadic<Scatter_ShapedOf<I32>>:$plan,
                       Scatter_ReductionAttr:$reduction,
                       DenseI64ArrayAttr:$binding, UnitAttr:$drop,
                       UnitAttr:$is_unsigned, UnitAttr:$unique,
                       UnitAttr:$sorted, UnitAttr:$reassoc,
                       Scatter_DefaultScheduleAttr:$schedule);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "Reduction":$reduction, "Value":$dest, "ValueRange":$sizes,
                   "ArrayRef<int64_t>":$binding,
                   "function_ref<void(OpBuilder &, Location, ValueRange)>"
                       :$bodyBuilder)>,
    // A map; the callback returns the element at the given position.
    OpBuilder<(ins "Value":$dest,
                   "function_ref<Value(OpBuilder &, Location, ValueRange)>"
                       :$elementBuilder)>
  ];
  let extraClassDeclaration = [{
    ShapedType getDestType() { return getDest().getType(); }
    MutableOperandRange getDpsInitsMutable() { return getDestMutable(); }
    unsigned getNumLoops() { return getBody()->getNumArguments(); }
    YieldOp getYield();
    /// Null unless the reduction is `custom`.
    Region *getCombiner();
    bool isMap();
    /// The trip count of each loop. For a map this builds `dim` ops.
    SmallVector<Value> buildLoopSizes(OpBuilder &builder);
    /// Whether the result is the same in any order of the updates.
    bool isOrderFree();
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Scatter_YieldOp : Scatter_Op<"yield", [
    Pure, ReturnLike, Terminator, HasParent<"GenericOp">]> {
  let summary = "Yield an update and its keys from `scatter.generic`";
  let description = [{
    Under the reduction `custom`, a region like that of `scatter.combine` follows.

    ```mlir
    scatter.generic custom (%e) to (%count) into %bits[key] : memref<?xi32> {
      %key = memref.load %keys[%e] : memref<?xindex>
      scatter.yield %mask at [%key] : i32 combiner {
      ^bb0(%old: i32, %update: i32):
        %flipped = arith.xori %old, %update : i32
        scatter.return %flipped : i32
      }
    }
    ```
  }];
  let arguments = (ins Scatter_KernelElement:$value, Variadic<Index>:$keys);
  // Not on the generic: upstream's deallocation refuses an op with two regions.
  let regions = (region VariadicRegion<SizedRegion<1>>:$combiners);
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "Value":$value, "ValueRange":$keys,
                   CArg<"Region *", "nullptr">:$combinerToCopy)>
  ];
  let assemblyFormat = [{
    $value (`at` ` ` `[` $keys^ `]`)? attr-dict `:` type($value)
    (`combiner` $combiners^)?
  }];
}

def Scatter_ReturnOp : Scatter_Op<"return", [
    Pure, ReturnLike, Terminator, ParentOneOf<["CombineOp", "YieldOp"]>]> {
  let summary = "Give the new values from a combiner";
  let arguments = (ins Variadic<Scatter_KernelElement>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Scatter_KeyOp : Scatter_Op<"key", [Pure]> {
  let summary = "Turn an index into a position along a dimension";
  let description = [{
    Widens the index, by zero extension if it is `unsigned`. With `wrap`, a
    negative index has `size` added. With `clamp`, the result is then limited to
    `[0, size - 1]`. Otherwise an index that is out of range yields a position
    that is out of range.

    ```mlir
    %row = scatter.key %index in %size wrap clamp : i32
    ```
  }];
  let arguments = (ins AnySignlessIntegerOrIndex:$index, Index:$size,
                       UnitAttr:$is_unsigned, UnitAttr:$wrap, UnitAttr:$clamp);
  let results = (outs Index:$result);
  let assemblyFormat = [{
    $index `in` $size
    oilist(`unsigned` $is_unsigned | `wrap` $wrap | `clamp` $clamp)
    attr-dict `:` type($index)
  }];
}

def Scatter_SortOp : Scatter_Op<"sort", [
    DestinationStyleOpInterface, InferTypeOpAdaptor,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Group the positions of a 1-D index by their value";
  let description = [{
    A stable sort. With `n + 1` starts, the positions whose index wraps to `k`
    are `order[starts[k] : starts[k + 1]]`, ascending. Indices outside
    `[-n, n)` are left out. `order` is as long as `indices`, and both lengths
    are below 2^31.

    With `if_profitable`, a back end that would not use the result may write
    -1 to `starts[0]` and nothing else.

    ```mlir
    %plan:2 = scatter.sort %indices into %starts, %order
        : tensor<?xi64> into tensor<?xi32>, tensor<?xi32>
    ```
  }];
  let arguments = (ins Scatter_Indices:$indices, Scatter_ShapedOf<I32>:$starts,
                       Scatter_ShapedOf<I32>:$order, UnitAttr:$is_unsigned,
                       UnitAttr:$if_profitable);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $indices `into` $starts `,` $order attr-dict
    `:` type($indices) `into` type($starts) `,` type($order)
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() {
      return {*this, getStartsMutable().getOperandNumber(), 2};
    }
  }];
  let hasVerifier = 1;
}

def Scatter_PlannedOp : Scatter_Op<"planned", [
    Pure, AllTypesMatch<["indices", "result"]>]> {
  let summary = "Tie indices to the result of sorting them";
  let description = [{
    Yields `indices`, with the promise that `starts` and `order` are what
    `scatter.sort` makes of them. A scatter on the result, into a dimension one
    shorter than `starts`, need not sort again.

    ```mlir
    %planned = scatter.planned %indices by %starts, %order
        : tensor<?xi64> by tensor<?xi32>, tensor<?xi32>
    ```
  }];
  let arguments = (ins 1DTensorOf<[Scatter_IndexElement]>:$indices,
                       1DTensorOf<[I32]>:$starts, 1DTensorOf<[I32]>:$order);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $indices `by` $starts `,` $order attr-dict
    `:` type($indices) `by` type($starts) `,` type($order)
  }];
}

#endif // SCATTER_IR_KERNELOPS_TD

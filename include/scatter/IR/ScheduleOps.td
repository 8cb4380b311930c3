//===- ScheduleOps.td - The ops of the CPU stages ----------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_SCHEDULEOPS_TD
#define SCATTER_IR_SCHEDULEOPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "scatter/IR/ScatterBase.td"

def Scatter_KernelOp : Scatter_Op<"kernel", [
    NoTerminator, RecursiveMemoryEffects,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Initialize, update and finish a destination in one pass";
  let description = [{
    Runs up to three `scatter.generic` ops on one destination: the map `init`,
    then `updates`, then the map `finish`. A back end may run all three on one
    part of the destination before it starts on the next, or keep that part in
    registers.

    ```mlir
    scatter.kernel %sums : memref<?xf32>
    init(%d) {
      scatter.generic none (%i) into %d[%i] : memref<?xf32> {
        scatter.yield %zero : f32
      }
    } updates(%d) {
      scatter.generic add (%e) to (%edges) into %d[key] : memref<?xf32> {
        %row = memref.load %rows[%e] : memref<?xindex>
        scatter.yield %one at [%row] : f32
      }
    } finish(%d) {
      scatter.generic none (%i) into %d[%i] : memref<?xf32> {
        %sum = memref.load %d[%i] : memref<?xf32>
        %root = math.sqrt %sum : f32
        scatter.yield %root : f32
      }
    }
    ```

    Each region holds one op, which writes the region's argument. Only `finish`
    may load from that argument, and only the element that it is about to write.
    Neither it nor `updates` may read the destination under any other name.

    A schedule and named parameters may follow the destination, as in
    `scatter.kernel %sums ownership (tasks = %n)`. A parameter is an `index`
    unless a type is given. Any of them may be left out, and only `dropped` is
    part of what the kernel computes.

    | Parameter | For | Is |
    |---|---|---|
    | `tasks` | parallel schedules | the number of tasks |
    | `dim`, `block` | `split` | the dimension that is cut, or -1 for the updates, and the length of a block |
    | `stage : i1` | `segments` | whether `sorted` updates that gather rows go by blocks of columns, each from a packed copy |
    | `stage : i1` | `split` | whether a block is built in a packed tile and then written once |
    | `cuts : memref<?xindex>` | `ownership` | task `t` owns `[cuts[t], cuts[t + 1])` of the first keyed dimension |
    | `stream : i1` | any | whether the destination is written past the cache |
    | `ahead` | any | how many rows ahead to prefetch |
    | `limit` | `sequential` | a promise that the first loop of `updates` could run this far, so that a prefetch may follow indices |
    | `hot : i1` | `sequential` | whether short rows are worth code of their own |
    | `dropped : memref<i64>` | any | a flag that is set to 1 if an update is dropped. Without `updates`, it is set if a `scatter.key` is out of range, and may be set anyway |
  }];
  let arguments = (ins MemRefOf<[Scatter_KernelElement]>:$dest,
                       Variadic<AnyType>:$parameters,
                       StrArrayAttr:$parameter_names,
                       Scatter_DefaultScheduleAttr:$schedule);
  let regions = (region MaxSizedRegion<1>:$init, MaxSizedRegion<1>:$updates,
                        MaxSizedRegion<1>:$finish);
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "Value":$dest, CArg<"Schedule", "Schedule::Auto">:$schedule)>
  ];
  let extraClassDeclaration = [{
    /// The op of each region, or null.
    GenericOp getInitOp();
    GenericOp getUpdatesOp();
    GenericOp getFinishOp();
    /// The op whose loops stand for the kernel: the updates, or else a map.
    GenericOp getMainOp();

    /// Null if the parameter is left out.
    Value getParameter(StringRef name);
    /// Does nothing if `value` is null.
    void addParameter(StringRef name, Value value);
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Scatter_ChooseOp : Scatter_Op<"choose", [
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Ask the cost model for a kernel's schedule";
  let description = [{
    Yields the number of the schedule with the least estimated time, among
    `candidates` and `sequential`, and the parameters that `scatter.kernel` takes
    for it. With `forced`, it yields the one candidate if the sizes allow.

    `to`, `into` and `binding` give the loops and the destination of the kernel.
    `samples` holds the row-major keys of evenly spaced updates, and `cuts`
    receives the ranges of the owners. `planned` says whether the keys are grouped
    already, and `gathers` is the size in bytes of the tables that the updates are
    gathered from. `body_cost` and `combine_cost` count the instructions for one
    update.

    ```mlir
    %schedule, %tasks, %dim, %block, %stage, %stream, %ahead =
        scatter.choose [#scatter<schedule split>] to (%edges, %width) into (%nodes, %width)
        {binding = array<i64: -1, 1>, element_bytes = 4, writes_all}
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes, Variadic<Index>:$shape,
                       Optional<I1>:$planned, Optional<Index>:$gathers,
                       Optional<MemRefRankOf<[I32], [1]>>:$samples,
                       Optional<MemRefRankOf<[Index], [1]>>:$cuts,
                       TypedArrayAttrBase<Scatter_ScheduleAttr,
                                          "schedules">:$candidates,
                       DenseI64ArrayAttr:$binding,
                       ConfinedAttr<I64Attr, [IntPositive]>:$element_bytes,
                       DefaultValuedAttr<I64Attr, "0">:$body_cost,
                       DefaultValuedAttr<I64Attr, "0">:$combine_cost,
                       UnitAttr:$forced, UnitAttr:$writes_all,
                       UnitAttr:$batched, UnitAttr:$unique, UnitAttr:$sorted);
  let results = (outs Index:$schedule, Index:$tasks, Index:$dim, Index:$block,
                      I1:$stage, I1:$stream, Index:$ahead);
  let assemblyFormat = [{
    $candidates `to` ` ` `(` $sizes `)` `into` ` ` `(` $shape `)`
    oilist(`planned` $planned | `gathers` $gathers
           | `samples` $samples `:` type($samples) | `cuts` $cuts `:` type($cuts))
    attr-dict
  }];
  let hasVerifier = 1;
}

def Scatter_CompactOp : Scatter_Op<"compact"> {
  let summary = "List the positions of the keys that lie in a range";
  let description = [{
    Writes the positions `p` with `begin <= keys[p] < end`, ascending, to the
    front of `positions`, and yields their number. The rest of `positions`, which
    is at least as long as `keys`, is left undefined. The bounds are from 0 to
    2^31 - 1.

    ```mlir
    %count = scatter.compact %keys from %begin to %end into %positions
        : memref<?xi32> into memref<1024xi32>
    ```
  }];
  let arguments = (ins Arg<MemRefRankOf<[I32], [1]>, "", [MemRead]>:$keys,
                       Index:$begin, Index:$end,
                       Arg<MemRefRankOf<[I32], [1]>, "", [MemWrite]>:$positions);
  let results = (outs Index:$count);
  let assemblyFormat = [{
    $keys `from` $begin `to` $end `into` $positions attr-dict
    `:` type($keys) `into` type($positions)
  }];
  let hasVerifier = 1;
}

#endif // SCATTER_IR_SCHEDULEOPS_TD

//===- Passes.td - The normal form -------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_TRANSFORMS_PASSES_TD
#define SCATTER_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ReplaceBoundsPass : Pass<"scatter-replace-bounds"> {
  let summary = "Give another bounds mode to each op that may raise an index error";
  let description = [{
    `bounds error` becomes the given mode. A linear window is clamped or dropped
    as a whole. A `scatter.check` that the optimizer has split off is removed, and
    the ops that took its result get the mode.

    Run this pass before `scatter-optimize` where you can. Once an op has become a
    slice, its index can no longer be clamped or dropped, and the pass fails.
  }];
  let options = [
    Option<"bounds", "bounds", "::mlir::scatter::Bounds",
           "::mlir::scatter::Bounds::Error", "The mode that replaces `error`",
           "::mlir::scatter::getBoundsChoices()">
  ];
  let dependentDialects = ["ScatterDialect"];
}

def CastQuantizedPass : Pass<"scatter-cast-quantized"> {
  let summary = "Make the named ops move quantized elements as integers";
  let description = [{
    An overwrite or a gather of `!quant.uniform` elements gets a `quant.scast`
    on each side. A gather that drops an index yields the zero point.
  }];
  let dependentDialects = ["ScatterDialect"];
}

def GeneralizePass : Pass<"scatter-generalize"> {
  let summary = "Rewrite the named ops into the normal form";
  let description = [{
    Each named op becomes its run-time shape checks, a `scatter.check` and one or
    more `scatter.generic` ops on tensors. A `mean`, for example, is a scatter
    that counts, a scatter that sums and a map that divides.

    That takes time and scratch of the destination's size, as do
    `include_self = false` and f32 accumulation. So an op that works in place also
    gets plain loops for when its updates are few, which keep a hash table of the
    rows that they reach.

    An op on memrefs is wrapped in tensors that bufferize back in place. Unless
    an input provably cannot overlap the destination, or one of them is a
    function argument marked `llvm.noalias`, the overlap is tested at run time.
    A scatter then copies the input, and a gather writes to a new buffer first.
  }];
  let options = [
    Option<"checkPromises", "check-promises", "bool", "false",
           "Verify `unique`, `sorted` and `bounds assume` at run time">,
    Option<"sequentialLoops", "sequential-loops", "bool", "true",
           "Allow the loops for few updates, which suit no GPU">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "bufferization::BufferizationDialect",
    "complex::ComplexDialect", "memref::MemRefDialect", "scf::SCFDialect",
    "tensor::TensorDialect"
  ];
}

def DropSignednessPass : Pass<"scatter-drop-signedness"> {
  let summary = "Make integer types signless where no op can tell";
  let description = [{
    Ops of the normal form record what they need as `is_unsigned`. Then `ui8`,
    `si32` and the like become signless types in the whole module, function
    signatures included, and the casts between them go.

    Other dialects may take an op's meaning from those types, as do the named
    ops. So no type changes unless every op that could notice belongs to the
    normal form or to `affine`, `arith`, `bufferization`, `cf`, `func`, `linalg`,
    `memref`, `scf` or `tensor`. The lowerings work either way. A cast between
    tensors that stays becomes a `linalg.map`, which can be bufferized.
  }];
  let options = [
    Option<"keepTypes", "keep-types", "bool", "false", "Change no type">
  ];
  let dependentDialects = ["linalg::LinalgDialect", "tensor::TensorDialect"];
}

def CastToStoragePass : Pass<"scatter-cast-to-storage"> {
  let summary = "Give the normal form buffers of signless whole bytes";
  let description = [{
    Ops of the normal form on memrefs get their buffers through a
    `builtin.unrealized_conversion_cast`: `ui32` as `i32`, and float8 and 4-bit
    types, which take one byte each, as `i8`. Back ends need not know those
    types, and other ops keep them. The casts cancel in the lowering to LLVM.
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
}

def FusePass : Pass<"scatter-fuse"> {
  let summary = "Fuse producers and epilogues into `scatter.generic`";
  let description = [{
    Element-wise and simple reducing `linalg` ops first become `scatter.generic`.
    A map is then inlined into the ops that read it, if it is cheap or if that
    computes each element only once. A map that produces a scatter's destination
    moves next to it, and a map that consumes its result is put in place, so that
    a back end can run all three in one pass. Scatters on one index share their
    check and their sort.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Say what was fused into each scatter">,
    Option<"sharesSorts", "share-sorts", "bool", "true",
           "Let scatters on one index share a sort">
  ];
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect",
    "bufferization::BufferizationDialect", "tensor::TensorDialect"
  ];
}

def ProtectArgumentsPass : Pass<"scatter-protect-arguments"> {
  let summary = "Keep bufferization from writing into tensor arguments";
  let description = [{
    Marks the tensor arguments of public functions `bufferization.writable =
    false`. An argument that is already marked `true` may be updated in place.

    A function that is called returns a copy of each result that may be a constant
    or share a buffer with another, since its caller may write to it. So does a
    loop that yields one buffer twice.
  }];
  let dependentDialects = ["bufferization::BufferizationDialect"];
}

def CutChainsPass : Pass<"scatter-cut-chains"> {
  let summary = "Cut long chains of writes to one tensor";
  let description = [{
    The time of one-shot bufferization grows with up to the fourth power of the
    number of tensors that share a buffer. Where no earlier tensor of a long
    chain is used again, this pass hides them behind a `bufferization.to_buffer`
    and a `to_tensor`, which cost nothing. Any other chain is cut by a copy after
    48 links. Run it just before the bufferization: folding undoes the free cuts.
  }];
  let dependentDialects = [
    "bufferization::BufferizationDialect", "memref::MemRefDialect"
  ];
}

def DeallocatePass : Pass<"scatter-deallocate", "ModuleOp"> {
  let summary = "Free each buffer once, after its last use";
  let description = [{
    The `memref.dealloc` ops of the program stay where they are, unless they may
    free a buffer that a function returns. Every other buffer is freed here if it
    stays in one block, and otherwise by upstream's ownership-based
    deallocation. A private function that returns memrefs also returns an `i1`
    for each, which says whether the caller must free it. It no longer returns a
    buffer that is always one of its arguments.

    Upstream's deallocation needs the effects of every op. In a module with an op
    that does not state them, only the buffers that stay in one block are freed,
    and a warning names each other one that is not returned.
  }];
  let options = [
    Option<"usesStack", "use-stack", "bool", "false",
           "Put the small scratch of a function that returns no buffer on the stack">
  ];
}

def CopiesToMapsPass : Pass<"scatter-copies-to-maps"> {
  let summary = "Rewrite `memref.copy` as a `scatter.generic` map";
  let description = [{
    Back ends then schedule a copy like any other op, and can fuse the copy of a
    destination with the updates that land in it.
  }];
  let dependentDialects = ["memref::MemRefDialect", "ScatterDialect"];
}

#endif // SCATTER_TRANSFORMS_PASSES_TD

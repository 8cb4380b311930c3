//===- Passes.td - Forming and scheduling kernels ----------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_PASSES_TD
#define SCATTER_SCHEDULE_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar stageDialects = [
  "arith::ArithDialect", "complex::ComplexDialect", "func::FuncDialect",
  "memref::MemRefDialect", "scf::SCFDialect"
];

def FormKernelsPass : Pass<"scatter-form-kernels"> {
  let summary = "Group each scatter with the maps around it";
  let description = [{
    A `scatter.generic` on memrefs, the map before it that initializes its
    destination, and the map after it that finishes it become a `scatter.kernel`.
    A later map stays outside unless alias analysis proves that it reads the
    destination only at the element that it writes.
  }];
}

def DissolveKernelsPass : Pass<"scatter-dissolve-kernels"> {
  let summary = "Replace each `scatter.kernel` by its parts, one after another";
  let description = [{
    Every pipeline starts with this, and so takes the output of any stage.
  }];
  let dependentDialects = stageDialects;
}

def GuardKeysPass : Pass<"scatter-guard-keys"> {
  let summary = "Keep each access in bounds, whatever its index holds by then";
  let description = [{
    Another thread may change an index between its check and its use. This limits
    each key that nothing tests to the last position of its dimension, so that
    such a race can spoil the result but cannot reach other memory. The lowerings
    on memrefs do the same by themselves.
  }];
  let dependentDialects = stageDialects;
}

def ChooseSchedulesPass : Pass<"scatter-choose-schedules"> {
  let summary = "Give each kernel a schedule";
  let description = [{
    Finds the schedules that are legal for each kernel. If its sizes are static and
    `threads` is given, the cost model settles on one now. Otherwise a
    `scatter.choose` asks it on each call, and selects among copies of the kernel.
    A `schedule` attribute forces one, and draws a warning if that is not legal.

    Checks and sorts are scheduled too. A check whose scatter writes a buffer that
    the function allocated runs only if the kernel has dropped an update. Any
    other becomes a kernel of its own, before the first write.
  }];
  let options = [
    Option<"threads", "threads", "unsigned", "0",
           "The number of threads to plan for; 0 leaves it to run time">,
    Option<"remarks", "remarks", "bool", "false",
           "Say which schedule each scatter takes, with the estimates">
  ];
  let dependentDialects = stageDialects;
}

def ApplySchedulesPass : Pass<"scatter-apply-schedules"> {
  let summary = "Rewrite each parallel kernel into tasks of sequential ones";
  let description = [{
    Tasks are the iterations of an `scf.forall`. They run sequential kernels on
    views of the destination, and find their updates with `scatter.compact` or
    `scatter.sort`. `ownership` and `segments` need fewer than 2^31 updates and
    keys, and updates that span whole rows; `scatter.choose` sees to that.
  }];
  let dependentDialects = stageDialects;
}

#endif // SCATTER_SCHEDULE_PASSES_TD

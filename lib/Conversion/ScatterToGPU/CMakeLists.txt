add_scatter_library(ScatterToGPU
  AtomicSchedules.cpp
  Atomics.cpp
  GenericToGPU.cpp
  HostCode.cpp
  Kernel.cpp
  OrderedSchedules.cpp
  OutlineKernels.cpp
  Passes.cpp
  RadixSort.cpp
  Strip.cpp

  LINK ScatterBuilders ScatterSchedule)

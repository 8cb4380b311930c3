add_scatter_library(ScatterToGPU
  AtomicSchedules.cpp
  Atomics.cpp
  Checks.cpp
  GenericToGPU.cpp
  HostCode.cpp
  Kernel.cpp
  OrderedSchedules.cpp
  OutlineKernels.cpp
  Parameters.cpp
  Passes.cpp
  RadixSort.cpp
  Segments.cpp
  Strip.cpp

  LINK ScatterBuilders ScatterSchedule)

add_scatter_library(ScatterToVector
  Contiguity.cpp
  Dispatch.cpp
  Groups.cpp
  Kernel.cpp
  Lanes.cpp
  Library.cpp
  Maps.cpp
  Ownership.cpp
  Passes.cpp
  Point.cpp
  ScatterToVector.cpp
  Segments.cpp
  Sort.cpp
  Split.cpp
  Updates.cpp

  LINK ScatterRuntime ScatterSchedule ScatterToSCF)

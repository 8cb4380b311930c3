add_scatter_library(ScatterVectorize
  Compact.cpp
  Contiguity.cpp
  Kernel.cpp
  Lanes.cpp
  Maps.cpp
  Point.cpp
  Prefetches.cpp
  Registers.cpp
  Sort.cpp
  Updates.cpp
  Vectorize.cpp

  LINK ScatterSchedule)

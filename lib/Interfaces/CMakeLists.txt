add_scatter_library(ScatterInterfaces
  Bufferization.cpp
  Tiling.cpp
  ValueBounds.cpp

  LINK ScatterIR)

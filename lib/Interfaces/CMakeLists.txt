add_scatter_library(ScatterInterfaces
  Bufferization.cpp
  Tiles.cpp
  Tiling.cpp
  TilingGeneric.cpp
  ValueBounds.cpp

  LINK ScatterBuilders)

add_scatter_library(ScatterInterfaces
  Bufferization.cpp
  NamedLoops.cpp
  Tiles.cpp
  Tiling.cpp
  TilingGeneric.cpp
  ValueBounds.cpp

  LINK ScatterBuilders)
# LLVM 21 has the dialect under another name.
if(LLVM_VERSION_MAJOR GREATER_EQUAL 22)
  target_sources(ScatterInterfaces PRIVATE Sharding.cpp)
endif()

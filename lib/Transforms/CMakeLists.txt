add_scatter_library(ScatterTransforms
  Bufferize.cpp
  CastToStorage.cpp
  DropSignedness.cpp
  Fuse/Fuse.cpp
  Fuse/Producers.cpp
  Fuse/Sharing.cpp
  Fuse/UpstreamOps.cpp
  Generalize/Buffers.cpp
  Generalize/Generalize.cpp
  Generalize/Reductions.cpp
  Generalize/Requirements.cpp
  Generalize/Walk.cpp
  Passes.cpp

  LINK ScatterConversionCommon)

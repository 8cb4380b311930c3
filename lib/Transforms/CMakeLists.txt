add_scatter_library(ScatterTransforms
  Bufferize.cpp
  CastToStorage.cpp
  CutChains.cpp
  Deallocate.cpp
  DropSignedness.cpp
  Fuse/Barriers.cpp
  Fuse/Fuse.cpp
  Fuse/Producers.cpp
  Fuse/Sharing.cpp
  Fuse/Simplify.cpp
  Fuse/UpstreamOps.cpp
  Generalize/Buffers.cpp
  Generalize/FewUpdates.cpp
  Generalize/Generalize.cpp
  Generalize/Reductions.cpp
  Generalize/Requirements.cpp
  Generalize/Walk.cpp
  Passes.cpp

  LINK ScatterBuilders)

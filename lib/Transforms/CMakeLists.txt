add_scatter_library(ScatterTransforms
  Bufferize.cpp
  CastQuantized.cpp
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
  Generalize/Combiners.cpp
  Generalize/FewUpdates.cpp
  Generalize/Generalize.cpp
  Generalize/Reductions.cpp
  Generalize/Requirements.cpp
  Generalize/Walk.cpp
  Passes.cpp
  ReplaceBounds.cpp
  ReturnedArguments.cpp

  LINK ScatterBuilders)

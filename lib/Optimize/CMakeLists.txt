add_scatter_library(ScatterOptimize
  DescribeIndices.cpp
  Emit.cpp
  FewerKeys.cpp
  InferShapes.cpp
  MergeReductions.cpp
  Passes.cpp
  RecoverStructure.cpp
  Restructuring.cpp
  Slices.cpp
  Sweep.cpp

  LINK ScatterAnalysis ScatterBuilders)

add_scatter_library(ScatterOptimize
  Passes.cpp

  LINK ScatterAnalysis)

add_scatter_library(ScatterTransforms
  Passes.cpp

  LINK ScatterIR)

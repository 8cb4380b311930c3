add_scatter_library(ScatterDifferentiate
  Passes.cpp

  LINK ScatterIR)

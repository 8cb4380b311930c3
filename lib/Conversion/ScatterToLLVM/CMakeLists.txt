add_scatter_library(ScatterToLLVM
  Passes.cpp

  LINK ScatterIR)

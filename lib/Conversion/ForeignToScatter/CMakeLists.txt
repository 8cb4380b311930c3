add_scatter_library(ScatterForeignToScatter
  Passes.cpp

  LINK ScatterIR)

add_scatter_library(ScatterViews
  Passes.cpp

  LINK ScatterIR)

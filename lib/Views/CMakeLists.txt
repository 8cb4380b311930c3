add_scatter_library(ScatterViews
  LowerViews.cpp
  Passes.cpp

  LINK ScatterIR)

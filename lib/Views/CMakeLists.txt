add_scatter_library(ScatterViews
  FoldBroadcasts.cpp
  LowerViews.cpp
  Passes.cpp

  LINK ScatterIR)

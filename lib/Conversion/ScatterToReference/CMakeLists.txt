add_scatter_library(ScatterToReference
  Passes.cpp

  LINK ScatterTransforms ScatterReference)

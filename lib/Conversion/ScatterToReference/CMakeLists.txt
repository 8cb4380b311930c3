add_scatter_library(ScatterToReference
  Passes.cpp
  ScatterToReference.cpp

  LINK ScatterOptimize ScatterTransforms ScatterReference)

add_scatter_library(ScatterToReference
  Combiners.cpp
  Passes.cpp
  ScatterToReference.cpp

  LINK ScatterOptimize ScatterTransforms ScatterReference)

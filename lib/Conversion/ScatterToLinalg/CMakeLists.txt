add_scatter_library(ScatterToLinalg
  GenericToLinalg.cpp
  Passes.cpp
  ScatterToIREE.cpp

  LINK ScatterBuilders ScatterTransforms)

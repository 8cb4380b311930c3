add_scatter_library(ScatterToLinalg
  GenericToLinalg.cpp
  Passes.cpp

  LINK ScatterBuilders ScatterTransforms)

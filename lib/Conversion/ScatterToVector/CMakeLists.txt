add_scatter_library(ScatterToVector
  ScatterToVector.cpp

  LINK ScatterVectorize)

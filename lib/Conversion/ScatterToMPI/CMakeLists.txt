add_scatter_library(ScatterToMPI
  Collectives.cpp
  Passes.cpp

  LINK ScatterBuilders)

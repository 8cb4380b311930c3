add_scatter_library(ScatterToSCF
  Passes.cpp
  ScatterToSCF.cpp

  LINK ScatterSchedule)

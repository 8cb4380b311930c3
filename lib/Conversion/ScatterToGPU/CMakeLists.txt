add_scatter_library(ScatterToGPU
  Passes.cpp

  LINK ScatterConversionCommon ScatterSchedule)

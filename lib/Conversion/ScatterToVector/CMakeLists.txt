add_scatter_library(ScatterToVector
  Passes.cpp

  LINK ScatterConversionCommon ScatterSchedule)

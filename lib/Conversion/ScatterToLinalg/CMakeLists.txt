add_scatter_library(ScatterToLinalg
  Passes.cpp

  LINK ScatterConversionCommon)

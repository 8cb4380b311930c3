add_scatter_library(ScatterToSCF
  Passes.cpp

  LINK ScatterConversionCommon)

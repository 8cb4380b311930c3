add_scatter_library(ScatterSchedule
  Legality.cpp
  LoopRoles.cpp

  LINK ScatterConversionCommon)

add_scatter_library(ScatterConversionCommon
  Body.cpp
  Check.cpp
  Combine.cpp
  Emit.cpp
  Sort.cpp

  LINK ScatterIR)

add_scatter_library(ScatterBuilders
  Body.cpp
  Check.cpp
  Combine.cpp
  Emit.cpp
  Sort.cpp

  LINK ScatterIR)

# The name of this library in release 0.1.
add_library(ScatterConversionCommon INTERFACE)
target_link_libraries(ScatterConversionCommon INTERFACE ScatterBuilders)
set_property(GLOBAL APPEND PROPERTY SCATTER_LIBRARIES ScatterConversionCommon)

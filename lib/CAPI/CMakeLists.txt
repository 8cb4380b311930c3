add_scatter_library(ScatterCAPI
  CAPI.cpp

  LINK ScatterPipelines)

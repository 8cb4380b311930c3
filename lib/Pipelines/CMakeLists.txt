add_scatter_library(ScatterPipelines
  Pipelines.cpp
  Registration.cpp

  LINK
  ScatterInterfaces
  ScatterOptimize
  ScatterViews
  ScatterDifferentiate
  ScatterTransforms
  ScatterForeignToScatter
  ScatterToReference
  ScatterToLinalg
  ScatterToSCF
  ScatterToVector
  ScatterToGPU
  ScatterToLLVM)

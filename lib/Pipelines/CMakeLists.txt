add_scatter_library(ScatterPipelines
  LowerOps.cpp
  Modules.cpp
  Pipelines.cpp
  Registration.cpp
  TransformOps.cpp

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
if(TARGET ScatterToMPI)
  target_link_libraries(ScatterPipelines PUBLIC ScatterToMPI)
endif()

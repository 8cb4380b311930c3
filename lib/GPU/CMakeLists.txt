add_scatter_library(ScatterGPU
  Compile.cpp
  Cuda.cpp
  Device.cpp
  DevicePipeline.cpp
  Manifest.cpp
  RaceDetector.cpp
  Resumable.cpp
  RuntimeCalls.cpp
  Serialize.cpp
  SimulatedKernel.cpp
  Simulator.cpp

  LINK ScatterJIT)

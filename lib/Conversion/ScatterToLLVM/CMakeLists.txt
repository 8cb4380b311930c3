add_scatter_library(ScatterToLLVM
  Conventions.cpp
  Errors.cpp
  ExpandBuffersAndVectors.cpp
  ExpandFloats.cpp
  FinalizeToLLVM.cpp
  Passes.cpp
  Tasks.cpp

  LINK ScatterIR)

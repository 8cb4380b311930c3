add_scatter_library(ScatterJIT
  Codegen.cpp
  Compiler.cpp
  DiskCache.cpp
  EntryFunction.cpp
  Kernel.cpp
  Session.cpp
  Signature.cpp
  Targets.cpp

  LINK ScatterPipelines ScatterRuntime ${CMAKE_DL_LIBS})

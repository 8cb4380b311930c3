add_scatter_library(ScatterJIT
  Codegen.cpp
  Compiler.cpp
  Deferred.cpp
  Describe.cpp
  DiskCache.cpp
  EntryFunction.cpp
  Isolation.cpp
  Kernel.cpp
  Nesting.cpp
  Polls.cpp
  RowWidth.cpp
  Session.cpp
  Signature.cpp
  Targets.cpp
  Wrapper.cpp

  LINK ScatterPipelines ScatterRuntime ${CMAKE_DL_LIBS})

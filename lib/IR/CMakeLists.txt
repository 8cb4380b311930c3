add_scatter_library(ScatterIR
  Addressing.cpp
  CheckOps.cpp
  KernelOps.cpp
  NamedOps.cpp
  ScatterDialect.cpp
  ViewOps.cpp

  LINK ScatterReference)

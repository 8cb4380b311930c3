add_scatter_library(ScatterIR
  Addressing.cpp
  Canonicalize.cpp
  CheckOps.cpp
  Checks.cpp
  KernelOps.cpp
  NamedOps.cpp
  ScatterDialect.cpp
  ViewLayout.cpp
  ViewOps.cpp

  LINK ScatterReference)

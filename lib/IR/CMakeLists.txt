add_scatter_library(ScatterIR
  Addressing.cpp
  Canonicalize.cpp
  CanonicalizeConstants.cpp
  CanonicalizeLayout.cpp
  CheckOps.cpp
  Checks.cpp
  CombineOp.cpp
  Combiner.cpp
  ConstantFolding.cpp
  DiagnosticKind.cpp
  ElementTypes.cpp
  KernelOps.cpp
  NamedOps.cpp
  Overlap.cpp
  ReferenceElement.cpp
  Rewriting.cpp
  ScatterDialect.cpp
  ScheduleOps.cpp
  Tensors.cpp
  ViewLayout.cpp
  ViewOps.cpp

  LINK ScatterReference)

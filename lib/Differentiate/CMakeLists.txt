add_scatter_library(ScatterDifferentiate
  Access.cpp
  Differentiate.cpp
  IndexedRules.cpp
  LinalgRules.cpp
  Passes.cpp
  ReverseSweep.cpp
  ScalarRules.cpp
  TensorRules.cpp

  LINK ScatterBuilders)

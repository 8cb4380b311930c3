add_scatter_library(ScatterAnalysis
  ConstantTables.cpp
  Elements.cpp
  Expr.cpp
  ExprBuilder.cpp
  IndexStructure.cpp
  Prover.cpp
  Scalars.cpp
  Sizes.cpp

  LINK ScatterIR)

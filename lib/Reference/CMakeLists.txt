add_scatter_library(ScatterReference
  Arrays.cpp
  EntryPoints.cpp
  Evaluator.cpp
  Placement.cpp)

# Every product is rounded before it is added. The precompiled header was built
# with other float options, and holds only MLIR, which is not used here.
target_compile_options(ScatterReference PRIVATE -O2 -ffp-contract=off)
set_target_properties(ScatterReference PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

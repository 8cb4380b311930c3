add_scatter_passes(ScatterPipelines)

set(LLVM_TARGET_DEFINITIONS TransformOps.td)
mlir_tablegen(TransformOps.h.inc -gen-op-decls)
mlir_tablegen(TransformOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(ScatterTransformOpsIncGen)
add_dependencies(scatter-headers ScatterTransformOpsIncGen)

# How the compiler's libraries are built.

# TableGen reads its include path from the directory.
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
include_directories(${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include)
add_compile_options(-Wall)

add_custom_target(scatter-headers)

if(SCATTER_USE_PCH)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
  add_library(ScatterPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
  target_precompile_headers(ScatterPrecompiled PRIVATE
    <mlir/Dialect/Affine/IR/AffineOps.h>
    <mlir/Dialect/Arith/IR/Arith.h>
    <mlir/Dialect/Bufferization/IR/Bufferization.h>
    <mlir/Dialect/Complex/IR/Complex.h>
    <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
    <mlir/Dialect/Func/IR/FuncOps.h>
    <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/Linalg/IR/Linalg.h>
    <mlir/Dialect/Math/IR/Math.h>
    <mlir/Dialect/MemRef/IR/MemRef.h>
    <mlir/Dialect/SCF/IR/SCF.h>
    <mlir/Dialect/Tensor/IR/Tensor.h>
    <mlir/Dialect/Vector/IR/VectorOps.h>
    <mlir/Pass/Pass.h>
    <mlir/Pass/PassManager.h>
    <mlir/Transforms/DialectConversion.h>
    <mlir/Transforms/GreedyPatternRewriteDriver.h>)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # Without a timestamp in it, ccache can reuse the precompiled header.
    target_compile_options(ScatterPrecompiled PRIVATE
      "SHELL:-Xclang -fno-pch-timestamp")
  endif()
endif()

# add_scatter_library(<name> <source>... [LINK <library>...])
#
# Links the shared MLIR and LLVM only: with their static libraries, the plugin
# would register upstream's passes a second time in mlir-opt. In a self-contained
# build the plugin names neither, and takes them from the program that loads it.
function(add_scatter_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  if(NOT SCATTER_SELF_CONTAINED)
    target_link_libraries(${name} PUBLIC MLIR LLVM)
  endif()
  add_dependencies(${name} scatter-headers)
  if(SCATTER_USE_PCH)
    target_precompile_headers(${name} REUSE_FROM ScatterPrecompiled)
  endif()
  set_property(GLOBAL APPEND PROPERTY SCATTER_LIBRARIES ${name})
endfunction()

# Generates Passes.h.inc, with register<group>Passes, from this folder's Passes.td.
function(add_scatter_passes group)
  set(LLVM_TARGET_DEFINITIONS Passes.td)
  mlir_tablegen(Passes.h.inc -gen-pass-decls -name ${group})
  add_public_tablegen_target(${group}PassesIncGen)
  add_dependencies(scatter-headers ${group}PassesIncGen)
endfunction()

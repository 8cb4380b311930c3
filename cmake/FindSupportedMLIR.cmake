# Finds MLIR through llvm-config, unless MLIR_DIR names it.
find_program(SCATTER_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(SCATTER_LLVM_CONFIG)
  execute_process(COMMAND ${SCATTER_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND CMAKE_PREFIX_PATH ${llvm_prefix})
endif()

find_package(MLIR CONFIG)
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR MATCHES "^2[12]$")
  message(FATAL_ERROR
    "mlir-scatter needs MLIR 22 with its shared libraries. On Debian 12, install "
    "libmlir-22-dev, mlir-22-tools and llvm-22-dev; elsewhere, install MLIR 22 "
    "(conda-forge has it as 'mlir') and set MLIR_DIR. MLIR 21 will do for the "
    "dialect, its passes and the plugin.")
endif()

set(SCATTER_BUILD_JIT ON)
if(LLVM_VERSION_MAJOR EQUAL 21)
  message(STATUS "MLIR 21: leaving out the JIT and the Python package")
  set(SCATTER_BUILD_JIT OFF)
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

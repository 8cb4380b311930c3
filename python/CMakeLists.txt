find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

find_package(LLD CONFIG REQUIRED)
add_subdirectory(../lib/Linker Linker)
add_subdirectory(../lib/OnnxRuntime OnnxRuntime)

nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_DOMAIN mlir_scatter NB_SUPPRESS_WARNINGS
  bindings/Arrays.cpp
  bindings/Call.cpp
  bindings/Dispatcher.cpp
  bindings/Gpu.cpp
  bindings/Module.cpp
  bindings/Shortcuts.cpp
  bindings/Torch.cpp)
add_dependencies(_native scatter-headers)

# Kernels find the runtime's functions among the module's exported symbols.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/bindings/exports.map)
target_link_libraries(_native PRIVATE
  $<TARGET_OBJECTS:ScatterRuntime> ScatterGPU ScatterLinker Python::NumPy)
if(SCATTER_SELF_CONTAINED)
  scatter_link_statically(_native)
endif()
target_link_options(_native PRIVATE LINKER:--version-script=${exports})
set_target_properties(_native PROPERTIES LINK_DEPENDS ${exports})

# A checkout imports the module from beside its Python sources.
option(SCATTER_PYTHON_IN_SOURCE "Write the module into python/mlir_scatter" ON)
if(SCATTER_PYTHON_IN_SOURCE AND NOT SKBUILD)
  set_target_properties(_native PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/mlir_scatter)
endif()

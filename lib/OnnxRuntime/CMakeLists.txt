# What `mlir-scatter accelerate` links a model's kernels with: ScatterOnnxRuntime-<arch>.o, for this
# machine and for each other one whose cross compiler is installed.
include(FindOnnxRuntimeHeaders)

set(own CustomOps.cpp Host.cpp NoDefaultHost.cpp)
list(TRANSFORM own PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
get_target_property(runtime ScatterRuntime SOURCES)
list(REMOVE_ITEM runtime Pages.cpp ThreadPool.cpp)
list(TRANSFORM runtime PREPEND ${PROJECT_SOURCE_DIR}/lib/Runtime/)
file(GLOB headers *.h ../Runtime/*.h ${PROJECT_SOURCE_DIR}/include/scatter/Runtime/*.h)

set(objects)
foreach(arch x86_64 aarch64)
  if(arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    set(SCATTER_CXX_${arch} ${CMAKE_CXX_COMPILER})
  endif()
  find_program(SCATTER_CXX_${arch} ${arch}-linux-gnu-g++)
  if(NOT SCATTER_CXX_${arch})
    continue()
  endif()
  set(object ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ScatterOnnxRuntime-${arch}.o)
  # Kernels for a CPU without instructions for f16 call these functions of libgcc.
  add_custom_command(OUTPUT ${object}
    COMMAND ${SCATTER_CXX_${arch}} -std=c++17 -O2 -fPIC -fno-exceptions -fno-rtti
      -fno-threadsafe-statics -fno-stack-protector -ffunction-sections -fdata-sections
      -I${PROJECT_SOURCE_DIR}/include -isystem ${SCATTER_ONNXRUNTIME_INCLUDE_DIR}
      -r -nostdlib ${own} ${runtime} -lgcc -o ${object}
      "$<$<STREQUAL:${arch},x86_64>:-Wl,-u,__extendhfsf2,-u,__truncsfhf2,-u,__truncdfhf2>"
    DEPENDS ${own} ${runtime} ${headers} COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND objects ${object})
endforeach()
add_custom_target(ScatterOnnxRuntime ALL DEPENDS ${objects})
if(SKBUILD)
  install(FILES ${objects} DESTINATION lib COMPONENT Python)
endif()

# Never built: it puts the sources into compile_commands.json, for the linters.
add_library(ScatterOnnxRuntimeSources OBJECT EXCLUDE_FROM_ALL ${own})
target_include_directories(ScatterOnnxRuntimeSources SYSTEM PRIVATE
  ${SCATTER_ONNXRUNTIME_INCLUDE_DIR})

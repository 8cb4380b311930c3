# Links the parts of MLIR and LLVM that a target uses into it, so that a wheel needs neither.
#
# The archives are named as files, since their CMake targets would bring the shared libLLVM.
function(scatter_link_statically target)
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  if(NOT archives)
    message(FATAL_ERROR "${LLVM_LIBRARY_DIR} has no static libraries of MLIR and LLVM. "
      "With SCATTER_SELF_CONTAINED=OFF, the package uses the shared ones.")
  endif()
  list(APPEND archives $<TARGET_FILE:lldELF> $<TARGET_FILE:lldCommon>)
  find_library(SCATTER_ZSTD NAMES libzstd.a zstd REQUIRED)
  target_link_libraries(${target} PRIVATE "$<LINK_GROUP:RESCAN,${archives}>"
    ${SCATTER_ZSTD} z ${CMAKE_DL_LIBS})
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib/Linker/NoPolly.cpp)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()

# Only the Python package links this, so that no other user of the libraries needs lld's.
add_library(ScatterLinker STATIC Linker.cpp)
add_dependencies(ScatterLinker scatter-headers)
target_include_directories(ScatterLinker INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ScatterLinker PUBLIC ScatterJIT)
if(NOT SCATTER_SELF_CONTAINED)
  target_link_libraries(ScatterLinker PRIVATE lldELF lldCommon)
endif()

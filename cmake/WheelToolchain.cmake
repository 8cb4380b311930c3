# pip knows no presets. Prefer their toolchain, which builds several times faster than GCC at -O3.
find_program(SCATTER_CLANG clang-22)
find_program(SCATTER_CLANGXX clang++-22)
if(SCATTER_CLANG AND SCATTER_CLANGXX AND NOT CMAKE_CXX_COMPILER)
  set(CMAKE_C_COMPILER ${SCATTER_CLANG} CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER ${SCATTER_CLANGXX} CACHE FILEPATH "")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG" CACHE STRING "")

# Sets SCATTER_ASAN_RUNTIME in a build with the shared AddressSanitizer, and lets programs find it.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address" AND CMAKE_CXX_FLAGS MATCHES "-shared-libsan")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER}
    -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE SCATTER_ASAN_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET SCATTER_ASAN_RUNTIME PARENT_PATH asan_folder)
  list(APPEND CMAKE_BUILD_RPATH ${asan_folder})
endif()

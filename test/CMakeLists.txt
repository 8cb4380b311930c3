configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_program(SCATTER_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
add_test(NAME lit COMMAND ${SCATTER_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  # The stock mlir-opt and mlir-runner load our libraries, and are not
  # instrumented. Nor is libMLIR, whose allocators would not undo our poisoning.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER}
    -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_property(TEST lit PROPERTY ENVIRONMENT
    LD_PRELOAD=${asan_runtime} ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=0)
endif()

find_package(GTest QUIET)
if(GTest_FOUND)
  add_executable(runtime-test
    Runtime/CallTest.cpp Runtime/CostModelTest.cpp Runtime/ThreadPoolTest.cpp)
  target_link_libraries(runtime-test PRIVATE ScatterRuntime GTest::gtest_main)
  add_test(NAME runtime COMMAND runtime-test --gtest_brief=1)
endif()

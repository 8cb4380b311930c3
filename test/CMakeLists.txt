configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_program(SCATTER_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
add_test(NAME lit COMMAND ${SCATTER_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
if(SCATTER_ASAN_RUNTIME)
  # The stock mlir-opt and mlir-runner load our libraries, and are not
  # instrumented. Nor is libMLIR, whose allocators would not undo our poisoning.
  set_property(TEST lit PROPERTY ENVIRONMENT
    LD_PRELOAD=${SCATTER_ASAN_RUNTIME}
    ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=1
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)
endif()

# Upstream's C API is in no shared library. Its targets would bring a second,
# static copy of MLIR with them, so only their own archives are linked.
add_executable(scatter-capi-test CAPI/dialect.c)
target_link_libraries(scatter-capi-test PRIVATE
  $<TARGET_FILE:MLIRCAPIIR> $<TARGET_FILE:MLIRCAPIFunc> ScatterCAPI MLIR LLVM)
set_target_properties(scatter-capi-test PROPERTIES LINKER_LANGUAGE CXX)

find_package(GTest QUIET)
if(GTest_FOUND)
  add_executable(runtime-test
    Runtime/CallTest.cpp Runtime/CostModelTest.cpp Runtime/FootprintTest.cpp
    Runtime/HostTest.cpp Runtime/ThreadPoolTest.cpp)
  target_link_libraries(runtime-test PRIVATE ScatterRuntime GTest::gtest_main)
  add_test(NAME runtime COMMAND runtime-test --gtest_brief=1)
endif()

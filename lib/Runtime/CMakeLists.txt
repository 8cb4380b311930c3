# Needs neither LLVM nor the C++ library, so that a C program can link it. It
# also configures on its own, which is how to build it for another machine.
if(NOT PROJECT_NAME)
  cmake_minimum_required(VERSION 3.25)
  project(scatter-runtime LANGUAGES CXX)
endif()

find_package(Threads REQUIRED)

add_library(ScatterRuntime STATIC
  Boundary.cpp
  Call.cpp
  CostModel.cpp
  CudaContext.cpp
  CudaStream.cpp
  Device.cpp
  Estimates.cpp
  Footprint.cpp
  Machine.cpp
  Memory.cpp
  Pages.cpp
  Problem.cpp
  ThreadPool.cpp)
set_target_properties(ScatterRuntime PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(ScatterRuntime PRIVATE cxx_std_17)
target_compile_options(ScatterRuntime PRIVATE -O2 -fno-exceptions -fno-rtti)
target_include_directories(ScatterRuntime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../../include>
  $<INSTALL_INTERFACE:include>)
target_link_libraries(ScatterRuntime PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})

# For mlir-runner's --shared-libs. Sleeping workers forbid unloading it.
add_library(ScatterRuntimeShared SHARED $<TARGET_OBJECTS:ScatterRuntime>)
set_target_properties(ScatterRuntimeShared PROPERTIES OUTPUT_NAME ScatterRuntime)
target_link_libraries(ScatterRuntimeShared PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(ScatterRuntimeShared PRIVATE LINKER:-z,nodelete)

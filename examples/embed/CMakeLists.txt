# cmake --install <mlir-scatter>/build --prefix <prefix>
# cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix> && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(embed-example LANGUAGES CXX)

find_package(Scatter 0.1 REQUIRED)

add_executable(embed-example main.cpp)
target_link_libraries(embed-example PRIVATE Scatter::ScatterPipelines)

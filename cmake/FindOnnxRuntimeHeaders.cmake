# Sets SCATTER_ONNXRUNTIME_INCLUDE_DIR to the folder of ONNX Runtime's C API header: an installed
# one, or else that of conda-forge's package, which is the same on every platform.
set(unpacked ${PROJECT_BINARY_DIR}/onnxruntime)
set(search onnxruntime_c_api.h HINTS ${unpacked}/include
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_path(SCATTER_ONNXRUNTIME_INCLUDE_DIR ${search})
if(SCATTER_ONNXRUNTIME_INCLUDE_DIR)
  return()
endif()

set(package onnxruntime-cpp-1.24.2-hc421db2_0_cpu)
set(expected b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c)
message(STATUS "Fetching ${package} from conda-forge")
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import rattler; print(rattler.Channel('conda-forge').base_url)"
  OUTPUT_VARIABLE channel OUTPUT_STRIP_TRAILING_WHITESPACE)
set(archive ${unpacked}/${package}.conda)
file(DOWNLOAD ${channel}linux-64/${package}.conda ${archive} STATUS status)
file(SHA256 ${archive} actual)
if(NOT actual STREQUAL expected)
  message(FATAL_ERROR
    "Could not fetch ${package} intact (${status}). Install ONNX Runtime's headers, 1.18 or "
    "later, and set SCATTER_ONNXRUNTIME_INCLUDE_DIR to the folder of onnxruntime_c_api.h.")
endif()
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${unpacked}/parts)
file(ARCHIVE_EXTRACT INPUT ${unpacked}/parts/pkg-${package}.tar.zst DESTINATION ${unpacked}
  PATTERNS include)
file(REMOVE_RECURSE ${archive} ${unpacked}/parts)
find_path(SCATTER_ONNXRUNTIME_INCLUDE_DIR ${search} REQUIRED)

# Install rules: the package that find_package reads, and the wheel's files.
include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/Scatter)
get_property(libraries GLOBAL PROPERTY SCATTER_LIBRARIES)
list(APPEND libraries ScatterRuntime)
foreach(library IN LISTS libraries ITEMS ScatterCAPI)
  target_include_directories(${library} INTERFACE $<INSTALL_INTERFACE:include>)
endforeach()

# The tools find libMLIR where the build did.
set_target_properties(scatter-opt ScatterCAPI ScatterPlugin PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ${libraries} ScatterCAPI ScatterRuntimeShared scatter-opt ScatterPlugin
  EXPORT ScatterTargets
  ARCHIVE DESTINATION lib LIBRARY DESTINATION lib RUNTIME DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
  DESTINATION include
  FILES_MATCHING PATTERN "*.h" PATTERN "*.td" PATTERN "*.inc"
  PATTERN CMakeFiles EXCLUDE)
install(EXPORT ScatterTargets NAMESPACE Scatter:: DESTINATION ${package_dir})
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/ScatterConfig.cmake.in
  ScatterConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(ScatterConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/ScatterConfig.cmake
  ${PROJECT_BINARY_DIR}/ScatterConfigVersion.cmake
  DESTINATION ${package_dir})

# These go into the Python package, where mlir_scatter.paths finds them.
if(SKBUILD)
  set_target_properties(_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _native LIBRARY DESTINATION . COMPONENT Python)
  install(TARGETS ScatterPlugin ScatterRuntime
    ARCHIVE DESTINATION lib COMPONENT Python
    LIBRARY DESTINATION lib COMPONENT Python)
  install(FILES include/scatter/Runtime/Runtime.h include/scatter/Runtime/Cuda.h
    DESTINATION include/scatter/Runtime COMPONENT Python)
endif()

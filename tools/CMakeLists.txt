add_executable(scatter-opt scatter-opt/scatter-opt.cpp)
target_link_libraries(scatter-opt PRIVATE ScatterPipelines)

add_library(ScatterPlugin MODULE scatter-plugin/ScatterPlugin.cpp)
target_link_libraries(ScatterPlugin PRIVATE ScatterPipelines)
target_compile_definitions(ScatterPlugin PRIVATE
  SCATTER_VERSION="${PROJECT_VERSION}")
set_target_properties(ScatterPlugin PROPERTIES PREFIX "")

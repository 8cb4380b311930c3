# Shared, so that C and other languages can load it without a C++ link.
add_library(ScatterCAPI SHARED CAPI.cpp)
target_link_libraries(ScatterCAPI PRIVATE ScatterPipelines)

add_library(ScatterRuntime INTERFACE)

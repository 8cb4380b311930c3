add_scatter_library(ScatterSchedule
  Checks.cpp
  ChooseSchedules.cpp
  Compact.cpp
  FormKernels.cpp
  GuardKeys.cpp
  Legality.cpp
  LoopRoles.cpp
  Ownership.cpp
  Passes.cpp
  Pieces.cpp
  Privatized.cpp
  Query.cpp
  Schedules.cpp
  Segments.cpp
  Split.cpp
  Tasks.cpp

  LINK ScatterAnalysis ScatterBuilders ScatterRuntime)

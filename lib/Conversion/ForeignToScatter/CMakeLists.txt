add_scatter_library(ScatterForeignToScatter
  Converter.cpp
  Onnx.cpp
  Passes.cpp
  StableHlo.cpp
  StableHloProducers.cpp
  StableHloScalars.cpp
  StableHloTensors.cpp
  Tensor.cpp
  Torch.cpp
  TorchIndexing.cpp
  TorchTypes.cpp
  Windows.cpp

  LINK ScatterBuilders)

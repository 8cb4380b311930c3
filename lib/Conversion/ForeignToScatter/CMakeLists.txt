add_scatter_library(ScatterForeignToScatter
  Converter.cpp
  Onnx.cpp
  Passes.cpp
  StableHlo.cpp
  StableHloProducers.cpp
  Tensor.cpp
  Torch.cpp
  TorchTypes.cpp
  Windows.cpp

  LINK ScatterIR)

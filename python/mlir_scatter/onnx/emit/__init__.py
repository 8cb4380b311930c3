"""Building blocks that write MLIR text. Nothing here knows about ONNX nodes."""

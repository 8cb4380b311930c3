"""What a bundle runs. It is copied into each bundle, so it imports nothing of mlir_scatter."""

"""The one way in which Python writes MLIR.

``builder`` holds a function and its values, ``named`` writes the ops of the dialect, ``kernels``
linalg ops, ``layout`` reshapes and slices, ``loops`` loops, and ``scalars`` their bodies.
"""

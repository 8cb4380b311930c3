"""Moves a model's scatters into a library of custom ops for ONNX Runtime.

``regions`` finds the nodes to take, and ``functions`` imports each region. ``graph`` puts a custom
node in its place, ``library`` compiles and links, and ``driver`` runs the steps.
"""

from .driver import Acceleration, accelerate_model

__all__ = ["Acceleration", "accelerate_model"]

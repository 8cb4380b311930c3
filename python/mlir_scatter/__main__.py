"""``python -m mlir_scatter``."""

import sys

from .cli import main

sys.exit(main())

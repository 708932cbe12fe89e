"""Matplotlib, imported whatever backend the user has set. The charts need none."""

import os
import sys
from contextlib import suppress

# A notebook's backend stops the import in any other environment.
_backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
try:
    # Matplotlib would import the backends only as it draws, and so on several threads at once.
    import matplotlib.backends.backend_agg
    import matplotlib.backends.backend_svg
    from matplotlib import style as styles
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
    from matplotlib.transforms import Affine2D
finally:
    if _backend:
        os.environ["MPLBACKEND"] = _backend
if _backend:
    with suppress(ValueError):  # for the user's own charts
        matplotlib.rcParams["backend"] = _backend

__all__ = ["Affine2D", "Figure", "FuncFormatter", "LogLocator", "MaxNLocator", "NullLocator", "styles"]

"""Forecast the NCAA basketball tournaments for Kaggle's March Machine Learning Mania.

Start with `submit`, `forecast` and `backtest`; `help()` on any name has its parameters.
`__init__.pyi` lists the public API. Each name is imported on first use, which keeps commands quick.
"""

from __future__ import annotations

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

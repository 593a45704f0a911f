"""Tune who answers and when a room of LLM agents has decided.

The public names are listed in ``__init__.pyi`` and load on first use.
"""

import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    from hivekit.views.notebook import install as _install

    _install(_shell)

"""One episode at a time: everything that waits or stores."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, submodules=["plugins", "tasks"])[0]

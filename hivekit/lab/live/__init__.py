"""Experiments on live models: tasks, rooms whose members are asked, and recordings of them."""

import lazy_loader

# Arms that talk import the live room from here, and recording imports the arms.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

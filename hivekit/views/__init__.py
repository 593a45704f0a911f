"""What a person sees: static HTML, plots and widgets."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, submodules=["plots"])[0]

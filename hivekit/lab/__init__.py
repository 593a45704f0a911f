"""Many episodes: rooms, arms, ladders, sweeps, statistics, readers and data sets."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, submodules=["arms", "datasets", "participants"])[0]

"""Many episodes: rooms, arms, ladders, sweeps, statistics, readers and data sets."""

"""Deciding many rooms with many arms: in chunks, here or on workers, and resumably."""

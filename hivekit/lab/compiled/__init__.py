"""The compiled engine: the episodes of the readable one, on integer arrays.

It gives the same decision, outcome, turns and rounds in every room. ``coverage`` says what it
can run, and ``kernel`` runs it; only the second loads numba.
"""

"""Rooms whose members are live models."""

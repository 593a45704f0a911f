"""The policy tuner."""

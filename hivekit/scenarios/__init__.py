"""Notebooks as tests: claims, the runner, reports, suites and the pytest plugin."""

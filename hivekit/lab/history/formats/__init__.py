"""Other tools' logs, each turned into conversations."""

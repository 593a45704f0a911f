"""Questions about a history, each answered from its frames."""

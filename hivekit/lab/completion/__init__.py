"""Comparing completion policies over a set of tasks."""

from hivekit.lab.completion.compare import compare_completions
from hivekit.lab.completion.results import CompletionResults

__all__ = ["CompletionResults", "compare_completions"]

"""Long work that runs while the notebook stays usable.

Pass ``mode="background"`` to ``compare``, ``sweep``, ``tune`` or a ``run()`` for a :class:`Task`.
The parts behind that need nothing else of hivekit, and can serve another host.
"""

from hivekit.host.progress import report_progress
from hivekit.host.tasks.commands import task_command
from hivekit.host.tasks.dispatcher import Dispatcher, configure, current
from hivekit.host.tasks.errors import (
    BgLimitError,
    BgToolBlockedError,
    InvalidTransitionError,
    NoViableStrategyError,
    PickerBusyError,
    PolicyValidationError,
    TaskStopped,
    TaskWarning,
)
from hivekit.host.tasks.history import HistoryStore
from hivekit.host.tasks.pickers import Picker
from hivekit.host.tasks.policy import PolicyResolver, SecurityPolicy, TaskPolicy
from hivekit.host.tasks.policy_file import load_policy
from hivekit.host.tasks.questions import Cancelled, Picked, Question
from hivekit.host.tasks.registry import TaskRegistry
from hivekit.host.tasks.states import CompletionEvent, ProgressEvent, TaskState
from hivekit.host.tasks.strategies import Spec, Strategy, StrategyChain
from hivekit.host.tasks.task import Task

__all__ = [
    "BgLimitError",
    "BgToolBlockedError",
    "Cancelled",
    "CompletionEvent",
    "Dispatcher",
    "HistoryStore",
    "InvalidTransitionError",
    "NoViableStrategyError",
    "Picked",
    "Picker",
    "PickerBusyError",
    "PolicyResolver",
    "PolicyValidationError",
    "ProgressEvent",
    "Question",
    "SecurityPolicy",
    "Spec",
    "Strategy",
    "StrategyChain",
    "Task",
    "TaskPolicy",
    "TaskRegistry",
    "TaskState",
    "TaskStopped",
    "TaskWarning",
    "configure",
    "current",
    "load_policy",
    "report_progress",
    "task_command",
]

"""Long work that runs while the notebook stays usable.

Pass ``mode="background"`` to ``compare``, ``sweep``, ``tune`` or a ``run()`` for a :class:`Task`.
The parts behind that need nothing else of hivekit, and can serve another host.
"""

from hivekit.host.progress import report_progress
from hivekit.host.tasks.commands import (
    kill_command,
    list_command,
    logs_command,
    show_command,
    task_command,
)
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
from hivekit.host.tasks.paths import resolve_history_path
from hivekit.host.tasks.pickers import (
    BarePicker,
    Picker,
    TerminalPicker,
    create_default_picker,
)
from hivekit.host.tasks.policy import PolicyResolver, SecurityPolicy, TaskPolicy
from hivekit.host.tasks.policy_file import load_policy
from hivekit.host.tasks.questions import Cancelled, Picked, Question
from hivekit.host.tasks.registry import TaskRegistry
from hivekit.host.tasks.states import CompletionEvent, ProgressEvent, TaskState
from hivekit.host.tasks.strategies import (
    Capabilities,
    NativeBackgroundStrategy,
    PromptInjectionStrategy,
    Rewrite,
    Spec,
    Strategy,
    StrategyChain,
    SubagentSwapStrategy,
)
from hivekit.host.tasks.task import Task

__all__ = [
    "BarePicker",
    "BgLimitError",
    "BgToolBlockedError",
    "Cancelled",
    "Capabilities",
    "CompletionEvent",
    "Dispatcher",
    "HistoryStore",
    "InvalidTransitionError",
    "NativeBackgroundStrategy",
    "NoViableStrategyError",
    "Picked",
    "Picker",
    "PickerBusyError",
    "PolicyResolver",
    "PolicyValidationError",
    "ProgressEvent",
    "PromptInjectionStrategy",
    "Question",
    "Rewrite",
    "SecurityPolicy",
    "Spec",
    "Strategy",
    "StrategyChain",
    "SubagentSwapStrategy",
    "Task",
    "TaskPolicy",
    "TaskRegistry",
    "TaskState",
    "TaskStopped",
    "TaskWarning",
    "TerminalPicker",
    "configure",
    "create_default_picker",
    "current",
    "kill_command",
    "list_command",
    "load_policy",
    "logs_command",
    "report_progress",
    "resolve_history_path",
    "show_command",
    "task_command",
]

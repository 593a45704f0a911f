"""Child turns as tasks."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hivekit.host import tasks
from hivekit.host.progress import is_watched
from hivekit.host.tasks.dispatcher import NATIVE, CallMode
from hivekit.host.workspace.exchange import Exchange
from hivekit.host.workspace.jobs import Job


@dataclass(frozen=True, kw_only=True)
class ChildTasks:
    """Dispatches each child turn under its agent's id and type.

    The turn is stored with its desk before it comes here, and its reply is committed with the
    record that it is done. So the reply arrives once, whoever runs or resumes the turn.
    """

    mode: CallMode
    types: Mapping[str, str]
    tool_names: tuple[str, ...]
    exchange: Callable[[int], Exchange]

    def __call__(self, job: Job, work: Callable[[], None]) -> None:
        if is_watched():
            # What follows from a task's turn is part of that task, and ends when it is killed.
            work()
            return

        def run(_: tasks.Spec) -> Exchange:
            work()
            return self.exchange(job.errand.post)

        agent = str(job.errand.agent_id)
        spec = tasks.Spec(
            agent,
            agent_type=self.types.get(agent, "subagent"),
            tools=self.tool_names,
            host_context=NATIVE,
        )
        try:
            task = tasks.current().dispatch(spec, run, mode=self.mode)
        except (tasks.BgLimitError, tasks.BgToolBlockedError) as refusal:
            message = f"{refusal} The turn of {agent!r} is queued: workspace.resume() takes it."
            warnings.warn(message, tasks.TaskWarning, stacklevel=1)
            return
        task.done.add_done_callback(
            lambda done: done.exception() or task.registry.mark_delivered(task.id)
        )

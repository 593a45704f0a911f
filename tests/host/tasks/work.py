"""Work and records for tests of tasks."""

import threading

PATIENCE = 60
ID = "tsk_Qm7Lp2Xv9Rtb"
NEW_YEAR = 1767225600000

ENVELOPE = {
    "task_id": "tsk_envelope1",
    "subagent_type": "researcher",
    "subagent_name": "scout",
    "prompt": "Look around",
    "status": "error",
    "log_path": "logs/tsk_envelope1.log",
    "started_at": "2026-01-01T00:00:00.000Z",
    "completed_at": "2026-01-01T00:03:07.900Z",
    "error": {"code": "E_FAIL", "message": "lost", "stack": "Error: lost\n  at run"},
    "strategy_used": "native",
    "policy_default_applied": True,
    "picker_skipped_reason": "policy",
}


def until_killed(signal, progress):
    signal.wait(PATIENCE)


def note(number=0, task_id=ID, message=None):
    text = message or str(number)
    return {"type": "progress", "task_id": task_id, "ts": NEW_YEAR + number, "message": text}


class Gate:
    """Holds up whoever calls it, from the call numbered ``at`` until it is opened."""

    def __init__(self, at=1):
        self.at, self.calls = at, 0
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self):
        self.calls += 1
        if self.calls >= self.at:
            self.reached.set()
            assert self.opened.wait(PATIENCE)

    def await_arrival(self):
        assert self.reached.wait(PATIENCE)

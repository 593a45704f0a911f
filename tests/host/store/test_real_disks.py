"""Files that the system itself refuses to write. Each trial runs in a child process."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and modes")

PRELUDE = """
import os, resource, tempfile
import hivekit as hk
from hivekit.host.store import StoreError

model = hk.ScriptedModel("!evidence #a A fact.")

def episode(store):
    return hk.Episode("Which?", {"ana": model}, policy={"turn_budget": 6}, store=store, id="e")

def refusal(work):
    try:
        work()
    except StoreError as error:
        return str(error)
    raise AssertionError("It was not refused.")

unbroken = episode(None)
unbroken.run()
model.requests.clear()
if os.getuid() == 0:
    os.setuid(65534)
scratch = tempfile.TemporaryDirectory()
path = f"{scratch.name}/runs.db"
"""

FULL = """
broken = episode(path)
broken.step()
room = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, room[1]))
for attempt in range(2):
    assert "may be full" in refusal(broken.run)
assert broken.turns_taken == 1
resource.setrlimit(resource.RLIMIT_FSIZE, room)
"""

READ_ONLY = """
with hk.Store(path) as store:
    episode(store).step()
locked = {locked}
os.chmod(locked, 0o555)
with hk.Store(path) as store:
    assert hk.replay(store, {{}}).turns.tolist() == [1]
    assert "read-only" in refusal(episode(store).run)
assert len(model.requests) == 1
os.chmod(locked, 0o755)
"""

MENDED = """
resumed = episode(path)
resumed.run()
assert resumed.transcript() == unbroken.transcript()
assert len(model.requests) == resumed.meter.spent.calls == 6
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "trouble",
    [FULL, READ_ONLY.format(locked="path"), READ_ONLY.format(locked="scratch.name")],
    ids=["full", "read-only file", "read-only folder"],
)
def test_the_error_is_clear_and_nothing_is_lost_or_paid_for_twice(trouble):
    # Once it has dropped root, the child may be unable to read the modules that it still needs.
    source = "import pandas, hivekit.host.episode, hivekit.lab.history\n"
    source += "pandas.DataFrame({'a': [1]}).astype('Int64')"
    child = subprocess.run(
        [sys.executable, "-c", source + PRELUDE + trouble + MENDED], capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr

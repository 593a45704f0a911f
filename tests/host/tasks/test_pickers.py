import os
import select
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hivekit import tasks
from hivekit.host.tasks import Cancelled, Picked
from hivekit.host.tasks.pickers import BarePicker, TerminalPicker, create_default_picker
from tests.host.tasks.work import PATIENCE

ASK = """if True:
    import sys
    from hivekit.host.tasks.pickers import create_default_picker
    picker = create_default_picker({}, {})
    answer = picker.prompt("scout", "ask", int(sys.argv[1]), "sweep")
    print(answer, file=sys.stderr)"""


@pytest.mark.parametrize(
    ("default", "mode"),
    [("background", "background"), ("foreground", "foreground"), ("ask", "foreground")],
)
def test_with_nobody_there_the_default_is_picked_at_once(default, mode, capfd):
    picker = create_default_picker()
    assert picker.prompt("scout", default, 0) == Picked(mode, via_timeout=False)
    assert capfd.readouterr() == ("", "")


def test_an_aborted_signal_cancels_before_anything_is_drawn():
    signal = threading.Event()
    signal.set()
    for picker in (BarePicker(), TerminalPicker()):
        assert picker.prompt("scout", "ask", 0, signal=signal) == Cancelled("signal")


def test_a_terminal_picker_without_a_terminal_cancels():
    assert TerminalPicker().prompt("scout", "ask", 0) == Cancelled("io-unavailable")


def test_a_busy_picker_refuses_a_second_prompt():
    shown = threading.Event()

    class Patient(tasks.Picker):
        def show(self, question):
            self.question = question
            shown.set()

    picker = Patient()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(picker.prompt, "scout", "ask", 0)
        assert shown.wait(PATIENCE)
        with pytest.raises(tasks.PickerBusyError) as raised:
            picker.prompt("other", "ask", 0)
        picker.question.settle(Picked("background"))
    assert (raised.value.code, first.result()) == ("PICKER_BUSY", Picked("background"))


def on_a_terminal(keys, timeout_ms=0, **variables):
    """The answer and what was drawn, having checked that the terminal was left as it was."""
    termios = pytest.importorskip("termios", reason="needs a pseudo-terminal")
    ours, theirs = os.openpty()
    before, drawn = termios.tcgetattr(theirs), b""
    environment = os.environ | {"CI": "", "HIVEKIT_HEADLESS": "", "TERM": "xterm"} | variables
    command = [sys.executable, "-c", ASK, str(timeout_ms)]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **streams) as process:
        try:
            while keys and b"Esc cancels" not in drawn:
                assert select.select([ours], [], [], PATIENCE)[0]
                drawn += os.read(ours, 4096)
            if keys:
                assert termios.tcgetattr(theirs) != before
                os.write(ours, keys)
            answer = process.communicate(timeout=PATIENCE)[1].strip()
        finally:
            process.kill()
    while select.select([ours], [], [], 0)[0]:
        drawn += os.read(ours, 4096)
    assert termios.tcgetattr(theirs) == before
    assert drawn.rfind(b"\x1b[?25h") >= drawn.rfind(b"\x1b[?25l"), "the cursor stayed hidden"
    os.close(ours)
    os.close(theirs)
    return answer, drawn.decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (b"b", Picked("background")),
        (b"1", Picked("background")),
        (b"n", Picked("foreground")),
        (b"2", Picked("foreground")),
        (b"\r", Picked("foreground")),
        (b"\x1b[A\r", Picked("background")),
        (b"\x1b", Cancelled("user")),
        (b"\x03", Cancelled("user")),
    ],
)
def test_keys_on_a_terminal(keys, expected):
    answer, drawn = on_a_terminal(keys)
    assert answer == repr(expected)
    assert "scout (sweep)" in drawn and "Default: foreground" in drawn


@pytest.mark.slow
def test_a_terminal_counts_down_to_the_default():
    answer, drawn = on_a_terminal(b"", 1000)
    assert answer == repr(Picked("foreground", via_timeout=True))
    assert "Default: foreground in " in drawn


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["CI", "HIVEKIT_HEADLESS"])
def test_a_terminal_that_nobody_watches_is_not_asked(variable):
    assert on_a_terminal(b"", **{variable: "1"}) == (repr(Picked("foreground")), "")

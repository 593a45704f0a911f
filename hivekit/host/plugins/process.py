"""Running one program to its end, within limits on time and output."""

import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from hivekit.core.errors import HivekitError
from hivekit.host.bridge import check_abandoned

MAX_OUTPUT_BYTES = 1024**2
_STDERR_TAIL_BYTES = 4096
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 5


class ScriptFailed(HivekitError):
    """A plugin's script gave no usable output. ``kind`` says why in one word."""

    def __init__(self, kind: str, message: str, code: int | None = None, stderr: str = "") -> None:
        super().__init__(kind, message, code, stderr)
        self.kind = kind
        self.message = message
        self.code = code
        self.stderr = stderr

    def __str__(self) -> str:
        return f"{self.message}\n{self.stderr}".strip()


class Output(NamedTuple):
    """What a program that succeeded left behind."""

    text: str
    left_strays: bool
    """It left processes running, which were ended."""


def run_program(
    command: Sequence[str], stdin: bytes, *, cwd: Path, env: Mapping[str, str], timeout: int
) -> Output:
    """The program's stdout, or :class:`ScriptFailed`. Either way, its processes are gone."""
    # A file, unlike a pipe, cannot block us when the program leaves it unread.
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        try:
            program = _Program(command, stdin=given, cwd=cwd, env=env)
        except OSError as error:
            raise ScriptFailed("not_runnable", f"It could not be started: {error}") from None
    stdout = _Reader(program.process.stdout, MAX_OUTPUT_BYTES, stop_when_full=True)
    stderr = _Reader(program.process.stderr, _STDERR_TAIL_BYTES, stop_when_full=False)
    deadline = time.monotonic() + timeout
    try:
        while not (ended := program.wait(_POLL_SECONDS)):
            check_abandoned()
            if stdout.overflowed or time.monotonic() > deadline:
                break
    finally:
        program.end()
    written, complaints = stdout.result(), stderr.result().decode(errors="replace").strip()
    if program.launch_error:
        raise ScriptFailed("not_runnable", f"It could not be started: {program.launch_error}.")
    if stdout.overflowed:
        raise ScriptFailed("bad_output", f"It printed more than {MAX_OUTPUT_BYTES:,} bytes.")
    if not ended:
        raise ScriptFailed("timeout", f"It did not end within {timeout} s.", None, complaints)
    if program.code != 0:
        message = f"It ended with exit status {program.code}."
        raise ScriptFailed("exit_status", message, program.code, complaints)
    try:
        return Output(written.decode("utf-8-sig"), program.left_strays)
    except UnicodeDecodeError as error:
        raise ScriptFailed("bad_output", f"Its output is not UTF-8: {error}.") from None


class _Reader:
    """Drains a pipe on a thread, and keeps the last ``limit`` bytes."""

    def __init__(self, pipe: IO[bytes] | None, limit: int, *, stop_when_full: bool) -> None:
        self.overflowed = False
        self._kept = bytearray()
        self._thread = threading.Thread(
            target=self._drain, args=(pipe, limit, stop_when_full), daemon=True
        )
        self._thread.start()

    def _drain(self, pipe: IO[bytes], limit: int, stop_when_full: bool) -> None:
        with pipe:
            while not (self.overflowed and stop_when_full) and (chunk := pipe.read(65536)):
                self._kept += chunk
                self.overflowed |= len(self._kept) > limit
                del self._kept[:-limit]

    def result(self) -> bytes:
        # Off Linux, a child that detached itself can hold the pipe open for ever.
        self._thread.join(_GRACE_SECONDS)
        return bytes(self._kept)


class _Program:
    """A started program. On POSIX it runs under the supervisor, which ends all that it starts."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self.code: int | None = None
        self.left_strays = False
        self.launch_error = ""
        options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        if sys.platform == "win32":
            self.process: subprocess.Popen[bytes] = subprocess.Popen(command, **options)
            return
        self._line, far_end = socket.socketpair()
        supervisor = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))]
        with far_end:
            self.process = subprocess.Popen(
                [*supervisor, str(far_end.fileno()), *command],
                pass_fds=[far_end.fileno()],
                start_new_session=True,
                **options,
            )

    def wait(self, seconds: float) -> bool:
        """Whether it ended within that time."""
        if sys.platform == "win32":
            with suppress(subprocess.TimeoutExpired):
                self.code = self.process.wait(seconds)
            return self.code is not None
        self._line.settimeout(seconds)
        try:
            verdict, _, details = self._line.recv(1024).decode().partition(" ")
        except TimeoutError:
            return False
        if verdict == "exit":
            code, strays = details.split()
            self.code, self.left_strays = int(code), strays == "1"
        else:
            self.launch_error = details or "the process that watches it was ended"
        return True

    def end(self) -> None:
        """End it and its descendants, if they still run, and wait for that."""
        if sys.platform != "win32":
            with self._line, suppress(OSError):
                self._line.shutdown(socket.SHUT_WR)
        elif self.code is None:
            tree = ["taskkill", "/F", "/T", "/PID", str(self.process.pid)]
            subprocess.run(tree, capture_output=True, check=False)
        try:
            self.process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()

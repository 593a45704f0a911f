"""Runs one plugin process on POSIX, and sees that nothing it started outlives it.

    python -I -S supervisor.py FD PROGRAM [ARGUMENT...]

FD is a socket to the host. Anything sent on it ends the program, and so does its closing, which is
how a killed host leaves no plugin behind. It answers "exit CODE STRAYS" or "error TEXT".

It starts once for every hook, so it imports next to nothing.
"""

import _thread
import os
import sys

SIGKILL, SIGPIPE = 9, 13
PR_SET_CHILD_SUBREAPER = 36


def main(host: int, command: list[str]) -> None:
    os.set_inheritable(host, False)
    if sys.platform == "linux":
        import ctypes

        # Orphans become our children, even those that left the program's process group.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        program = os.posix_spawn(command[0], command, os.environ, setpgroup=0, setsigdef=[SIGPIPE])
    except OSError as error:
        os.write(host, f"error {error.strerror}".encode())
        return
    _thread.start_new_thread(end_on_request, (host, program))
    code = os.waitstatus_to_exitcode(os.waitpid(program, 0)[1])
    strays = end_strays(program)
    os.write(host, f"exit {code} {strays:d}".encode())


def end_on_request(host: int, program: int) -> None:
    os.read(host, 1)
    kill(program)


def end_strays(program: int) -> bool:
    """End whatever the program left running, and say whether there was any."""
    left = has_children()
    left |= kill(-program)
    while has_children():
        for child in children():
            kill(child)
        os.wait()
    return left


def has_children() -> bool:
    """Reap the children that have ended, and say whether any still runs."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
                parent = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        if parent == os.getpid():
            found.append(int(name))
    return found


def kill(process: int) -> bool:
    """Kill a process or, given a negative number, a process group."""
    try:
        os.kill(process, SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]), sys.argv[2:])
    finally:
        os._exit(0)

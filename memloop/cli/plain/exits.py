"""Running a command as the whole process: the one place where failures become exits."""

import _sqlite3 as sqlite3
import errno
import io
import os
import sys
from collections.abc import Callable

from memloop import workspace
from memloop.cli.plain.output import warn
from memloop.errors import InvalidInput, MemloopError


def run(command: Callable[[], object]) -> None:
    """Run `command`, and leave without the interpreter's slow clean-up."""
    streams = [stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = exit_code(command)
        for stream in streams:
            stream.flush()
    except OSError:  # There is no way left to say so.
        code = 1
    os._exit(code)


def exit_code(command: Callable[[], object]) -> int:
    """Run `command`. A failure that is no bug of ours is told in one line."""
    try:
        command()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except KeyboardInterrupt:
        warn("\nAborted!")
        return 1
    except MemoryError:
        warn("Error: there is too little memory for this input; send it in smaller parts")
        return 1
    except (MemloopError, OSError, sqlite3.Error) as error:
        if not _is_closed_pipe(error):
            warn(f"Error: {_sandbox_refusal(error) or error}")
        return 2 if isinstance(error, InvalidInput) else 1
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    """Whether the reader of our output has gone. Windows calls that an invalid argument, and names no file."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)


def _sandbox_refusal(error: Exception) -> str:
    """The message for an agent that may not write the user's own folder; empty for any other error."""
    from memloop.hosts import HOSTS, host_named

    cause = error if isinstance(error, OSError) else error.__cause__
    if not isinstance(cause, OSError) or cause.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
        return ""
    folder = os.path.realpath(workspace.user_folder())
    running = [host for host in map(host_named, HOSTS) if any(map(os.environ.get, host.variables.split()))]
    if folder not in str(error) or not running:
        return ""
    setting = running[0].writable_folders or "the folders that its sandbox may write"
    return (
        f"cannot write {folder}: {cause.strerror}. {running[0].title}'s sandbox keeps commands out of the home "
        f"folder; ask to run this one outside it, or have the user add that folder to {setting}"
    )

"""The exceptions that stand for stf's statuses."""

import enum
import re


class Status(enum.IntEnum):
    """Why a call has failed. stf/status.h describes each."""

    INVALID_ARGUMENT = 1
    INVALID_HANDLE = 2
    NEVER_WRITTEN = 3
    READ_ONLY = 4
    OVERLAP = 5
    TOO_LARGE = 6
    LAUNCH_SHAPE = 7
    SIGNATURE = 8
    OUT_OF_MEMORY = 9
    NO_GPU = 10
    NO_HOST_VERSION = 11
    ACQUIRED = 12
    CAPTURING = 13
    IN_HOST_TASK = 14
    HOST_TASK = 15
    CUDA = 16
    DEVICE_FAULT = 17
    STREAM_TASK = 18
    NOT_CAPTURABLE = 19
    FROZEN = 20
    RECORDING = 21
    BLOCK = 22
    COMPILE = 23
    FILE = 24
    UNDECLARED_WRITE = 25
    OUT_OF_RANGE = 26
    DATA_RACE = 27


class Error(RuntimeError):
    """A failure of stf's.

    `filename` and `lineno` are those of the call that raised it. The message names the task or the
    datum at fault, with the line that recorded or made it.
    """

    def __init__(self, message: str, status: Status = Status.INVALID_ARGUMENT,
                 filename: str | None = None, lineno: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.filename = filename
        self.lineno = lineno


class CompileError(Error):
    """A loop does not compile. The message has the compiler's log."""


class TaskError(Error):
    """A Python task has failed. If it raised an exception, that is the `__cause__`."""


class OutOfMemory(Error, MemoryError):
    """The device or the host has too little memory. The context stays usable."""


class DeviceFault(Error):
    """The device has faulted. The context can only be closed."""


TYPES: dict[Status, type[Error]] = {
    Status.COMPILE: CompileError,
    Status.HOST_TASK: TaskError,
    Status.STREAM_TASK: TaskError,
    Status.NOT_CAPTURABLE: TaskError,
    Status.OUT_OF_MEMORY: OutOfMemory,
    Status.DEVICE_FAULT: DeviceFault,
}


def for_python(message: str, cause: BaseException | None) -> str:
    """Reword a task's failure, whose advice and return codes are those of C."""
    is_capture = "STF_CAPTURE_NEVER" in message
    if cause is not None:
        task = re.match(r".*task \d+ .*?:\d+\)", message)
        message = f"{task[0] if task else message} raised {type(cause).__name__}: {cause}"
    else:
        message = re.sub(r"\W*(If it must synchronise, |or )declare it with stf_stream.*", "", message)
    if is_capture:
        message += ("\nIt was being captured. If it draws random numbers, synchronises or copies to "
                    "the host, decorate it with capture=False.")
    return message

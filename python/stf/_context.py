"""The context, which owns data, records tasks, and runs them one epoch at a time."""

import atexit
import collections
import contextlib
import inspect
import numbers
import operator
import os
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn, Self, SupportsIndex

import numpy as np
import numpy.typing as npt

from . import _core, _errors, _kernels, _tasks
from ._arrays import Layout, Memory, Operand, find_memory, stream_handle
from ._data import Data
from ._drawing import Drawing
from ._dtypes import as_dtype, as_elements
from ._errors import Error, Status
from ._loops import Loop
from ._tasks import Function, Library, Task

_BACKENDS = (None, "graph", "host", "stream")
_EXECUTIONS = (None, "deferred", "eager", "blocking", "automatic")
_REPEAT, _WHILE, _IF = range(3)
_SPIN_SECONDS = 0.005  # between checks for Ctrl-C
_MOST_REMEMBERED_CALLS = 4096
_MOST_UNRETIRED_TASKS = 1024  # where stf ends epochs itself
_EXIT_PATIENCE_SECONDS = 5


def _as_cap(size: float | None) -> int:
    if size is None:
        return 0
    if not isinstance(size, numbers.Real):
        raise TypeError(f"a cap is a number of bytes or None, not {size!r}")
    if not size >= 1:
        raise ValueError(f"a cap must be at least 1 byte, not {size!r}; None lifts it")
    return int(size)


class Counters(NamedTuple):
    """A context's totals, as stf_counters in stf/context.h describes them."""

    tasks: int
    pending_tasks: int
    epochs: int
    hits: int
    misses: int
    patched_nodes: int
    instantiations: int
    evictions: int
    cache_entries: int
    cache_bytes: int
    fused_loops: int
    register_temporaries: int
    folded_loops: int
    resident_blocks: int
    laned_epochs: int
    overlapped_kernels: int
    kernel_fills: int
    urgent_tasks: int
    unfusable_epochs: int
    device_bytes: int
    peak_device_bytes: int
    spread_epochs: int
    peer_bytes: int
    staged_bytes: int
    stencil_loops: int
    in_order_epochs: int
    piece_tasks: int
    spill_epochs: int
    spill_in_bytes: int
    spill_out_bytes: int
    pinned_bytes: int


class Event:
    """Stands for epochs that have been submitted."""

    def __init__(self, context: "Context", handle: bytes) -> None:
        self._context, self._handle = context, handle

    def done(self) -> bool:
        """Say whether they have finished, without waiting."""
        return self._context._poll(self._handle, 0)

    def wait(self) -> None:
        """Wait until they have finished."""
        self._context._await(self._handle)

    def precede(self, stream: object = None) -> None:
        """Make a stream's later work wait for them. It defaults to the current stream."""
        self._context._precede(self._handle, self._context._stream_for(stream))


class Export:
    """The memory that an exported epoch's graph points to. It is kept until it is released."""

    def __init__(self, context: "Context", handle: bytes) -> None:
        self._context, self._handle = context, handle

    def release(self, stream: object = None) -> None:
        """Unfreeze the data, after the replays on this stream. Do not replay the graph again."""
        context = self._context
        if not context.closed and self._handle in context._exported:
            context._release_export(self._handle, context._stream_for(stream))
            context._pending += context._exported.pop(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.release()


class _Turn:
    """Keeps other threads out of a context."""

    def __init__(self, context: "Context") -> None:
        self.context = context

    def __enter__(self) -> None:
        self.context._lock()

    def __exit__(self, *failure: object) -> None:
        self.context._unlock()


def _number_of(name: str | None, names: Sequence[str | None], what: str) -> int:
    if name not in names:
        raise ValueError(f"the {what} must be one of {', '.join(map(str, names[1:]))}, not {name!r}")
    return names.index(name)


class Context(_core.Context):
    """Owns data, records tasks, and runs them one epoch at a time.

    By default it runs on the current CUDA device, or on the CPU if there is no GPU. It borrows
    `stream` if one is given, and its epochs are then ordered with that stream's other work.
    Leaving a `with` closes it. Any thread may use it.
    """

    backend: str
    """One of graph, stream and host."""
    description: str
    """The back end and the device, for people."""
    stream: int
    """The handle of the stream that epochs run on, or 0 on the host."""

    def __init__(self, *, backend: Literal["graph", "stream", "host"] | None = None,
                 execution: Literal["deferred", "eager", "blocking", "automatic"] | None = None,
                 device: int | None = None, stream: object = None) -> None:
        self._failures: list[BaseException] = []
        self._libraries: dict[Hashable, Library] = {}
        self._calls: dict[Hashable, Task] = {}  # whose captures a later call may reuse
        # Tasks live until their epoch is over.
        self._pending: list[Task] = []
        self._running: collections.deque[tuple[bytes, list[Task]]] = collections.deque()
        self._exported: dict[bytes, list[Task]] = {}
        self._dead_loops: list[int] = []
        self._open_regions = 0
        self._is_region_spoilt = False
        self._borrowed_stream = stream  # which must outlive the context

        if device is not None and device < 0:
            raise ValueError(f"there is no device {device}")
        if execution is None and not os.environ.get("STF_EXECUTION"):
            execution = "deferred"
        self._defers = execution == "deferred"
        _close_orphans()
        kind, self.description, self.stream = self._open(
            _number_of(backend, _BACKENDS, "backend"),
            _number_of(execution, _EXECUTIONS, "execution"),
            -1 if device is None else device, 0 if stream is None else stream_handle(stream))
        self.backend = str(_BACKENDS[kind])
        _live.add(self)

    def __repr__(self) -> str:
        return f"<stf.Context {'closed' if self.closed else self.description}>"

    def __reduce__(self) -> str:
        raise TypeError("a context cannot be pickled or copied")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind is None:
            self.close()
        elif not self.closed:
            with contextlib.suppress(Error):  # the first exception says more
                self.discard()
            with contextlib.suppress(Error):
                self.close()

    def __del__(self) -> None:
        if self.closed or sys.is_finalizing():
            return
        if _core.in_task():
            _orphans.append(self)
        else:
            self.close()

    def close(self) -> None:
        """Submit, wait, write wrapped arrays back, and free the context. It may be called twice."""
        if self.closed:
            return
        with self._turn():
            try:
                self._await(self._event(None))
            except Error:
                with contextlib.suppress(Error):
                    self._end()
                raise
            self._end()

    def _end(self) -> None:
        try:
            self._close()
        finally:
            if self.closed:
                for library in self._libraries.values():
                    library.close()
                for held in (self._calls, self._pending, self._running, self._exported,
                             self._libraries):
                    held.clear()

    # Data.

    def wrap(self, array: object, *, readonly: bool = False, label: str | None = None) -> Data:
        """Make a datum of a NumPy, PyTorch, CuPy or JAX array, which is kept as long as it is used.

        Tasks follow the work that has been queued for the array. Leave it alone until the datum is
        acquired, frozen or closed. An array that is immutable or broadcast is read-only.
        """
        memory = self._find_memory(array)
        if readonly or memory.layout.broadcasts:
            memory = memory._replace(readonly=True)
        return Data._make(self, memory, label)

    def _find_memory(self, array: object) -> Memory:
        memory = find_memory(array, self.stream)
        if memory.stream is not None and self.stream:
            self._follow(memory.stream)
        return memory

    def empty(self, shape: SupportsIndex | Sequence[SupportsIndex], dtype: object = float, *,
              label: str | None = None) -> Data:
        """Make a datum in C order, which a task must write before any reads it.

        If it is dropped before its first epoch is submitted, it is a temporary, and may take no memory.
        """
        extents = tuple(map(operator.index, shape if isinstance(shape, Sequence) else (shape,)))
        if any(extent < 0 for extent in extents):
            raise ValueError(f"the shape {extents} has a negative extent")
        return Data._make(self, Layout.of(as_dtype(dtype), extents, None), label)

    def full(self, shape: SupportsIndex | Sequence[SupportsIndex], value: object,
             dtype: object = float, *, label: str | None = None) -> Data:
        """Make a datum, and record a task that fills it."""
        data = self.empty(shape, dtype, label=label)
        data.fill(value)
        return data

    def array(self, values: npt.ArrayLike, dtype: object = None, *, label: str | None = None) -> Data:
        """Make a datum from a copy of host values."""
        elements = values if dtype is None else as_elements(values, as_dtype(dtype))
        data = self.wrap(np.array(elements, order="C"), label=label)
        data._forgo_write_back()
        return data

    def token(self, *, label: str | None = None) -> Data:
        """Make a datum with no contents, which orders the tasks that take it. They do not see it."""
        return Data._make(self, None, label)

    # Tasks. The extension has launch, triton and run, and calls these at first sight.

    def _prepare_kernel(self, kernel: object) -> _core.Launcher:
        launcher = self._launchers[id(kernel)] = _kernels.cuda_launcher(self, kernel)
        return launcher

    def _prepare_triton(self, kernel: object) -> "_core._TritonEntry":
        entry = self._launchers[id(kernel)] = _kernels.triton_entry(kernel)
        return entry

    def _specialise_triton(self, kernel: object, key: Hashable, args: Sequence[object],
                           keywords: Sequence[str] | None) -> _core.Launcher:
        if not self.stream:
            raise Error("a Triton kernel needs a GPU", Status.NO_GPU)
        entry = self._launchers[id(kernel)]
        assert isinstance(entry, tuple)
        launcher = entry[0][key] = _kernels.triton_launcher(self, kernel, args, keywords or ())
        return launcher

    def _prepare_loop(self, loop: object) -> _core.Launcher:
        if not isinstance(loop, Loop):
            raise TypeError(f"run takes an stf.Loop, not {loop!r}")
        handle = self._create_loop(*loop._source)
        launcher = self._launchers[id(loop)] = loop._launcher(handle)
        weakref.finalize(loop, _bury_loop, weakref.ref(self), id(loop), handle).atexit = False
        return launcher

    def host(self, function: Callable[..., object], /, *args: object, background: bool = False) -> None:
        """Record a call on the CPU, with a NumPy array in place of each datum.

        On a GPU the function runs on another thread. It must not keep the arrays, or call stf or
        CUDA. A `background` one only reads, gets copies, and holds no later task up.
        """
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise TypeError(f"host takes an ordinary function, not {function!r}")
        data, passed = _tasks.split_arguments(args)
        is_copied = background and self.stream != 0
        task = Task(function, _tasks.Snapshots() if is_copied else _tasks.NumPy(), passed,
                    _tasks.BACKGROUND if background else _tasks.HOST, self._failures)
        with self._turn():
            self._record(task, data)

    def call(self, function: Function, /, *args: object) -> None:
        """Record an stf.torch_task or stf.cupy_task, with a tensor or array in place of each datum."""
        if not isinstance(function, Function):
            raise TypeError(f"call takes an stf.torch_task or an stf.cupy_task, not {function!r}")
        data, passed = _tasks.split_arguments(args)
        key = (function, *[arg if type(arg) is Operand else _tasks.identity_of(arg) for arg in passed])
        with self._turn():
            task = self._calls.pop(key, None) or Task(
                function.__wrapped__, self._library_for(function), passed, function._kind,
                self._failures)
            self._calls[key] = task
            if len(self._calls) > _MOST_REMEMBERED_CALLS:
                del self._calls[next(iter(self._calls))]
            self._record(task, data)

    def _library_for(self, function: Function) -> Library:
        if function._library not in self._libraries:
            self._libraries[function._library] = function._library()
        library = self._libraries[function._library]
        if self.stream:
            library.prepare()
        return library

    def _record(self, task: Task, data: list[_core.Access | Data]) -> None:
        self._pending.append(task)
        self._record_task(task.kind, task, task.serial, task.name, data)
        if not self._defers and len(self._pending) > _MOST_UNRETIRED_TASKS and not self._open_regions:
            self.submit()

    # Regions.

    def repeat(self, count: int, *, index: Data | None = None
               ) -> contextlib.AbstractContextManager[None]:
        """Run the tasks of a `with` that many times. They are recorded once.

        `index`, an int64 scalar, holds the iteration's number.
        """
        return self._region(_REPEAT, count, None, index, None)

    def while_(self, condition: Data, limit: int, *, index: Data | None = None,
               capped: Data | None = None) -> contextlib.AbstractContextManager[None]:
        """Run the tasks of a `with` while a scalar is not zero, at most `limit` times.

        `capped`, an int32 scalar, says afterwards whether the limit ended the loop.
        """
        return self._region(_WHILE, limit, condition, index, capped)

    def if_(self, condition: Data) -> contextlib.AbstractContextManager[None]:
        """Run the tasks of a `with` if a scalar is not zero."""
        return self._region(_IF, 0, condition, None, None)

    def else_(self) -> None:
        """Start the other branch, inside an if_."""
        self._region_else()

    @contextlib.contextmanager
    def _region(self, kind: int, limit: int, condition: Data | None, index: Data | None,
                capped: Data | None) -> Iterator[None]:
        """Half a body must not run, so an exception discards the epoch once no region is open."""
        if limit < 0:
            raise ValueError(f"a region cannot run {limit} times")
        if isinstance(condition, Data) and condition.dtype.kind not in "biu":
            raise TypeError(f"a condition must be a bool or an integer, not {condition.dtype}")
        with self._turn():
            self._region_begin(kind, limit, condition, index, capped)
            self._open_regions += 1
            try:
                yield
            except BaseException:
                self._is_region_spoilt = True
                with contextlib.suppress(Error):
                    self._end_region()
                raise
            self._end_region()

    def _end_region(self) -> None:
        self._open_regions -= 1
        if self._open_regions or not self._is_region_spoilt:
            self._region_end()
            return
        self._is_region_spoilt = False
        for end in (self._submit, self._region_end):  # the first fails, so the second runs nothing
            with contextlib.suppress(Error):
                end()
        self.discard()
        raise Error("an exception left an inner region, so the epoch was discarded", Status.BLOCK)

    # Epochs.

    def submit(self) -> None:
        """End the pending epoch and launch it. Only on the CPU does this wait for it."""
        try:
            self._submit()
        finally:
            if self._pending or self._running:
                self._retire()

    def wait(self) -> None:
        """Submit, and wait for all work. Host arrays are written back only if their data are gone."""
        self._await(self._event(None))
        with self._turn():
            self._wait()
            self._pending.clear()
            self._running.clear()
            while self._dead_loops and not self._exported:
                self._destroy_loop(self._dead_loops.pop())

    def discard(self) -> None:
        """Drop the tasks since the last submit, and their error if one was refused."""
        self._discard()
        self._retire()

    @contextlib.contextmanager
    def epoch(self) -> Iterator[None]:
        """Submit at the end of a `with`, or discard on an exception. Other threads wait meanwhile."""
        with self._turn():
            self.submit()
            try:
                yield
            except BaseException:
                with contextlib.suppress(Error):
                    self.discard()
                raise
            self.submit()

    def event(self, data: Data | None = None) -> Event:
        """Submit if need be, and return an event for a datum's value, or else for all work."""
        return Event(self, self._event(data))

    def follow(self, stream: object = None) -> None:
        """Run the pending epoch after a stream's work so far. It defaults to the current stream."""
        self._follow(self._stream_for(stream))

    def export(self, stream: object = None) -> Export:
        """Add the pending epoch to a capture, as in `with torch.cuda.graph`, and do not run it."""
        with self._turn():
            handle = self._export(self._stream_for(stream))
            self._exported[handle] = self._pending[:]
        return Export(self, handle)

    def cap_memory(self, size: float | None) -> None:
        """Limit the bytes of device memory that stf holds. Data that do not fit spill. None lifts the limit."""
        self._cap_memory(_as_cap(size))

    def cap_spilling(self, size: float | None) -> None:
        """Limit the bytes of pinned host memory that spilling may take. None is half of the machine's memory."""
        self._cap_spilling(_as_cap(size))

    def trim(self) -> None:
        """Give back the device memory that is not in use."""
        self._trim()

    def _turn(self) -> _Turn:
        return _Turn(self)

    def _stream_for(self, stream: object) -> int:
        return stream_handle(stream) if self.stream or stream is not None else 0

    def _await(self, event: bytes) -> None:
        while not self._poll(event, _SPIN_SECONDS):
            time.sleep(0)

    def _retire(self) -> None:
        """Let go of the tasks whose epochs are over. A failure here comes again in the next wait."""
        with contextlib.suppress(Error), self._turn():
            while self._running and self._poll(self._running[0][0], 0):
                self._running.popleft()
            if self._pending and not self._open_regions and not self.counters.pending_tasks:
                self._running.append((self._event(None), self._pending))
                self._pending = []

    def _raise(self, status: int, message: str, filename: str | None, lineno: int) -> NoReturn:
        kind = _errors.TYPES.get(Status(status), Error)
        cause = self._failures.pop() if kind is _errors.TaskError and self._failures else None
        if cause is not None and not isinstance(cause, Exception):
            raise cause
        if kind is _errors.TaskError:
            message = _errors.for_python(message, cause)
        raise kind(message, Status(status), filename, lineno) from cause

    # Seeing what ran.

    @property
    def counters(self) -> Counters:
        """The totals so far, such as `hits` and `fused_loops`."""
        return Counters(*memoryview(self._counters()).cast("Q")[:len(Counters._fields)])

    @property
    def miss_reason(self) -> str:
        """Why the latest cache miss was one."""
        return self._miss_reason()

    @contextlib.contextmanager
    def draw(self, *, times: bool = False) -> Iterator[Drawing]:
        """Draw the epochs of a `with`, which submits at its end. `times` adds each task's time."""
        drawing = Drawing()
        with tempfile.TemporaryDirectory() as folder:
            self._watch(os.path.join(folder, "epochs.dot"), times)
            try:
                yield drawing
                self.submit()
            finally:
                if not self.closed:
                    self._watch(None, False)
            drawing.dot = "".join(path.read_text("utf-8") for path in Path(folder).iterdir())


def _bury_loop(reference: "weakref.ref[Context]", key: int, handle: int) -> None:
    if (context := reference()) is not None and not context.closed:
        context._launchers.pop(key, None)
        context._dead_loops.append(handle)


# The end of the process.

_live: "weakref.WeakSet[Context]" = weakref.WeakSet()
_orphans: list[Context] = []  # collected inside a task, where they could not be closed


def _close_reporting(context: Context) -> None:
    try:
        context.close()
    except Error as error:
        sys.excepthook(type(error), error, error.__traceback__)


def _close_orphans() -> None:
    while _orphans and not _core.in_task():
        _close_reporting(_orphans.pop())


def _close_all() -> None:
    """A context that a daemon thread keeps to itself is left to the operating system."""
    _close_orphans()
    for context in list(_live):
        if not context.closed and context._try_lock(_EXIT_PATIENCE_SECONDS):
            try:
                _close_reporting(context)
            finally:
                context._unlock()
    _core.stop_tasks()


def _abandon_all() -> None:
    for context in [*_live, *_orphans]:
        context._abandon()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_abandon_all)

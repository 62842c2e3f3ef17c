"""Sequential task flow for CUDA graphs.

Record tasks in order, each with the data that it reads and writes. A context finds the parallelism,
fuses loops, and runs each epoch as a cached CUDA graph.
"""

import contextlib
import os

from . import _core
from ._context import Context, Counters, Event, Export
from ._core import Access
from ._data import Data
from ._drawing import Drawing
from ._dtypes import bfloat16, c_type
from ._errors import CompileError, DeviceFault, Error, OutOfMemory, Status, TaskError
from ._libraries import cupy_task, torch_task
from ._loops import (
    Loop,
    Parameter,
    bins,
    each_in,
    each_inout,
    each_out,
    exclusive_scan,
    in_,
    inclusive_scan,
    inout,
    interior,
    near,
    out,
    point_inout,
    point_out,
    reduction,
    scalar,
    upper_bound,
    value,
)
from ._tasks import Function

__all__ = [
    "Access", "CompileError", "Context", "Counters", "Data", "DeviceFault", "Drawing", "Error",
    "Event", "Export", "Function", "Loop", "OutOfMemory", "Parameter", "Status", "TaskError",
    "bfloat16", "bins", "c_type", "cupy_task", "each_in", "each_inout", "each_out",
    "exclusive_scan", "in_", "inclusive_scan", "inout", "interior", "near", "out", "point_inout",
    "point_out", "reduction", "scalar", "torch_task", "upper_bound", "value",
]

_core.set_own_files((os.path.dirname(__file__) + os.sep, contextlib.__file__))

import functools
import subprocess
import sys
import textwrap

import pytest

import stf


@functools.cache
def has_gpu():
    with stf.Context() as context:
        return context.backend != "host"


def open_context(backend):
    if backend != "host" and not has_gpu():
        pytest.skip("there is no GPU")
    with stf.Context(backend=backend) as context:
        yield context


@pytest.fixture(params=["host", "graph", "stream"])
def ctx(request):
    yield from open_context(request.param)


@pytest.fixture
def gpu():
    yield from open_context("graph")


@pytest.fixture
def script():
    """Runs a program in a process of its own, and gives what it printed."""
    def run(text, *args):
        done = subprocess.run([sys.executable, "-W", "ignore", "-c", textwrap.dedent(text), *args],
                              capture_output=True, text=True, timeout=100, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()
    return run

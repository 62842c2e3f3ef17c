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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        backend = item.callspec.params.get("ctx") if hasattr(item, "callspec") else None
        if "gpu" in item.fixturenames or backend in ("graph", "stream"):
            item.add_marker("gpu")


def pytest_sessionfinish(session):
    if session.config.option.markexpr == "gpu" and session.exitstatus == 0 and not has_gpu():
        session.exitstatus = 77  # Meson's status for a skipped test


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

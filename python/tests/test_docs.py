import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SNIPPETS = [code for page in ("README.md", "docs/python.md")
            for code in re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)]


@pytest.mark.parametrize("code", SNIPPETS, ids=range(len(SNIPPETS)))
def test_a_snippet_parses_and_a_program_runs(code, script):
    assert compile(code, "snippet", "exec").co_names
    if "import stf" in code:
        script(code)


def run_example(name, backend):
    command = ["env", f"STF_BACKEND={backend}", sys.executable, ROOT / "examples/python" / name]
    status = subprocess.run(command, timeout=100, check=False).returncode
    if status == 77:
        pytest.skip("a library is missing")
    return status


def test_the_solver_checks_out(ctx):
    assert run_example("poisson.py", ctx.backend) == 0


def test_the_training_step_checks_out(gpu):
    assert run_example("train.py", gpu.backend) == 0

#!/usr/bin/env python3
"""ranges.py NVTX_TOOL COMMAND...: reads the NVTX ranges of one of samples.c's programs."""
import os
import sys

from sample_runner import run

tool = os.path.abspath(sys.argv.pop(1))
assert b"nvtx" not in run("a_solver", NVTX_INJECTION64_PATH=tool).stdout
output = run("a_solver", NVTX_INJECTION64_PATH=tool, STF_NVTX="on").stdout
assert output.count(b"nvtx start ") == output.count(b"nvtx end") == 200
assert output.count(b"nvtx push ") == output.count(b"nvtx pop")
assert b"nvtx push epoch 100\n" in output and b"nvtx push first guess\n" in output

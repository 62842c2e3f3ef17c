"""Runs one of samples.c's programs, with the command that the calling script was given."""
import os
import subprocess
import sys

SKIPPED = 77


def run(sample: str, **settings: str) -> subprocess.CompletedProcess[bytes]:
    result = subprocess.run([*sys.argv[1:], sample], env={**os.environ, **settings},
                            capture_output=True, check=False)
    if result.returncode == SKIPPED:
        sys.exit(SKIPPED)
    assert result.returncode == 0, result
    return result

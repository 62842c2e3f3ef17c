#!/usr/bin/env python3
"""compile.py SOURCE_ROOT LIBSTF NVCC CC [FLAG...]: the code in the docs and the headers compiles.

Each example is a file of its own, with given.h for the names that it takes for granted. Its
statements go into a function. One that has a main function is linked and run, and gets no help.
The tutorial's steps build on each other, so each is compiled after the steps before it.
"""
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
IN_COMMENT = re.compile(r"(?<=^ \*\n)(?: \*     \S.*\n)(?: \*     .*\n| \*\n(?= \*     ))*", re.M)
AT_FILE_SCOPE = re.compile(r"#|static |__global__ |STF_[A-Z_]+\(|\w+ \w+\(.*\) \{$")
NOT_CODE = ("", "sh", "meson", "cmake", "python")  # python/tests checks the last
WARNINGS = ["-Wall", "-Werror", "-Wno-unused-function", "-Wno-unused-variable"]


@dataclass
class Example:
    path: Path
    line: int
    text: str
    is_cuda: bool

    @property
    def is_program(self) -> bool:
        return "int main(" in self.text


def examples_in(path: Path) -> Iterator[Example]:
    text = path.read_text()
    for found in (FENCED if path.suffix == ".md" else IN_COMMENT).finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        if path.suffix != ".md":
            code = re.sub(r"^ \*( {5})?| \*/$", "", found[0], flags=re.M)
            yield Example(path, line, code, bool(re.search("__device__|STF_EXPORT", code)))
        elif found[1] in ("c", "cuda"):
            yield Example(path, line + 1, found[2], found[1] == "cuda")
        elif found[1] not in NOT_CODE:
            sys.exit(f"{path}:{line}: no compiler is known for '{found[1]}'")


def earlier_steps(example: Example) -> list[Example]:
    if example.path.name != "tutorial.md":
        return []
    return [step for step in examples_in(example.path)
            if step.line < example.line and not step.is_program]


def as_source(example: Example) -> str:
    """Sorts the example's lines into definitions and statements."""
    definitions: list[str] = []
    statements: list[str] = []
    target, depth = statements, 0
    for step in [*earlier_steps(example), example]:
        for number, line in enumerate(step.text.splitlines(), step.line):
            if depth == 0:
                target = definitions if AT_FILE_SCOPE.match(line) else statements
                target.append(f'#line {number} "{step.path}"')
            target.append(line)
            depth += sum(map(line.count, "({")) - sum(map(line.count, ")}"))
    return "\n".join([f"#define IN_{example.path.name.replace('.', '_').replace('-', '_')}",
                      '#include "given.h"', *definitions, "void example(void) {", *statements, "}\n"])


def check(example: Example, scratch: Path, library: Path, compilers: dict[bool, list[str]]) -> bool:
    is_program = example.is_program
    source = scratch / ("example.cu" if example.is_cuda else "example.c")
    source.write_text(example.text if is_program else as_source(example))
    output = scratch / "example"
    link = [str(library), f"-Wl,-rpath,{library.parent}", "-lm"] if is_program else ["-c"]
    command = [*compilers[example.is_cuda], str(source), "-o", str(output), *link]
    if subprocess.run(command).returncode != 0:
        return False
    return not is_program or subprocess.run([output], timeout=60).returncode == 0


def main() -> int:
    root, library = Path(sys.argv[1]), Path(sys.argv[2]).resolve()
    includes = [f"-I{root / 'include'}", f"-I{Path(__file__).parent}"]
    compilers = {True: [sys.argv[3], "--extended-lambda", "-Wno-deprecated-gpu-targets", *includes],
                 False: [*sys.argv[4:], "-std=c11", *WARNINGS, *includes]}
    paths = [root / "README.md", *sorted(root.glob("docs/*.md")), *sorted(root.glob("include/stf/*"))]
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        for example in (each for path in paths for each in examples_in(path)):
            if "cublas" in example.text and os.environ.get("HAVE_CUBLAS") != "true":
                verdicts.append("skipped")
            else:
                verdicts.append("ok" if check(example, Path(scratch), library, compilers) else "FAILED")
            print(f"{example.path.relative_to(root)}:{example.line}: {verdicts[-1]}", flush=True)
    return int("FAILED" in verdicts or "ok" not in verdicts)


if __name__ == "__main__":
    sys.exit(main())

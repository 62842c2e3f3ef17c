#!/usr/bin/env python3
"""formats.py COMMAND...: runs samples.c's programs, and reads their reports with a JSON
parser and, where it is installed, Graphviz."""
import json
import shutil
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from sample_runner import run

LABELS = ['say "hi"', "back\\slash\\", "\\N\\G\\l", "<b>{x|y}</b>", "&amp; &#65;", "two\nlines",
          "%s%n", "\u00b5m", "bad" + 3 * "\ufffd", 7 * "\ufffd"]


def traced_names(path: Path) -> set[str]:
    """Also checks that no two events of a track overlap."""
    events = json.loads(path.read_text(encoding="utf-8"), parse_float=Decimal)
    tracks = {event["tid"]: Decimal(0) for event in events if event["name"] == "thread_name"}
    for event in events:
        if event["ph"] == "X":
            assert event["ts"] >= tracks[event["tid"]] and event["dur"] >= 0, event
            tracks[event["tid"]] = event["ts"] + event["dur"]
    return {event["name"] for event in events}


def drawn_lines(path: Path) -> list[str]:
    result = subprocess.run(["dot", "-Tsvg", path], capture_output=True, check=True)
    assert b"rror" not in result.stderr and b"Warning:" not in result.stderr, result.stderr
    texts = ElementTree.fromstring(result.stdout).iter("{http://www.w3.org/2000/svg}text")
    return [text.text or "" for text in texts]


def check_reports(folder: Path) -> None:
    dot, trace = folder / "a.dot", folder / "a.json"
    result = run("awkward_labels", STF_DOT=str(dot), STF_TRACE=str(trace), STF_SUMMARY="stderr")
    assert "epochs: 1, with 20 tasks" in result.stderr.decode("utf-8")
    assert set(LABELS) <= traced_names(trace)
    if shutil.which("dot"):
        lines = drawn_lines(dot)
        for line in "\n".join(LABELS).split("\n"):
            assert lines.count(line) >= 2, (line, lines)  # a section and a task

    run("a_solver", STF_DOT=str(dot), STF_TRACE=str(trace))
    assert {"first guess", "check_error", "epoch 100"} <= traced_names(trace)
    if shutil.which("dot"):
        assert {"solve", "verify", "relax", "norm"} <= set(drawn_lines(dot))


with tempfile.TemporaryDirectory() as scratch:
    check_reports(Path(scratch))

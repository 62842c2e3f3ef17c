#!/usr/bin/env python3
"""chart.py RESULTS.jsonl > chart.svg: draws the headline results of `./run bench --json`."""

import json
import sys
from pathlib import Path

# A title, the workload, the unit and its size in microseconds, and each bar's system and label.
PANELS: list[tuple[str, str, str, float, list[tuple[str, str]]]] = [
    ("A stencil of tiny kernels", "stencil-8", "µs a task", 1,
     [("stf", "stf"), ("graph", "graph built by hand"), ("stream", "one stream"),
      ("cudastf-graph", "CUDASTF")]),
    ("Conjugate gradient on 1024²", "cg-1024", "µs an iteration", 1,
     [("stf", "stf, 7 plain loops"), ("resident", "one kernel, fused by hand"),
      ("graph", "graph built by hand"), ("cudastf-graph", "CUDASTF")]),
    ("Cholesky of order 8192", "cholesky-8192", "ms", 1000,
     [("stf", "stf, in tiles"), ("cusolver", "cuSOLVER's single call"),
      ("graph", "graph captured by hand"), ("cudastf-stream", "CUDASTF")]),
]
ROW, LABELS, BARS, WIDTH = 19, 180, 380, 620


def read_times(path: Path) -> dict[tuple[str, str], float]:
    rows = [json.loads(line) for line in path.read_text().splitlines() if line.strip()]
    return {(row["workload"], row["system"]): row["value"] for row in rows
            if row["scenario"] == "steady" and row["metric"] == "wall_us"}


def draw_bar(y: int, label: str, value: float, longest: float, ours: bool) -> str:
    length = BARS * value / longest
    return (f'<text x="{LABELS - 8}" y="{y + 12}" text-anchor="end">{label}</text>'
            f'<rect x="{LABELS}" y="{y + 1}" width="{length:.1f}" height="{ROW - 5}" '
            f'fill="{"#1f6fd0" if ours else "#a9b0b8"}"/>'
            f'<text x="{LABELS + length + 6:.1f}" y="{y + 12}">{value:#.3g}</text>')


def draw(times: dict[tuple[str, str], float]) -> str:
    parts: list[str] = []
    y = 8
    for title, workload, unit, microseconds, bars in PANELS:
        parts.append(f'<text x="8" y="{y + 12}"><tspan font-weight="bold">{title}</tspan>, '
                     f"{unit}</text>")
        values = [times[workload, system] / microseconds for system, _ in bars]
        for (system, label), value in zip(bars, values, strict=True):
            y += ROW
            parts.append(draw_bar(y, label, value, max(values), system == "stf"))
        y += ROW + 12
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
            'font-family="sans-serif" font-size="12" fill="#222">\n'
            '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        print(draw(read_times(Path(sys.argv[1]))))
    except KeyError as missing:
        sys.exit(f"chart.py: the results have no {missing}")
    except (OSError, ValueError) as error:
        sys.exit(f"chart.py: {error}")


if __name__ == "__main__":
    main()

"""A drawing of epochs, which a notebook shows."""

import shutil
import subprocess


class Drawing:
    """The DAG of each distinct epoch in a `with context.draw()`. `dot` is its Graphviz text."""

    def __init__(self) -> None:
        self.dot = ""

    def __repr__(self) -> str:
        return self.dot

    def svg(self) -> str:
        """Lay it out with Graphviz's `dot`, which must be installed."""
        return subprocess.run(["dot", "-Tsvg"], input=self.dot, stdout=subprocess.PIPE,
                              encoding="utf-8", check=True).stdout

    def _repr_svg_(self) -> str | None:
        return self.svg() if shutil.which("dot") else None

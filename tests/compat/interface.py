#!/usr/bin/env python3
"""interface.py RELEASE SOURCE_ROOT MESON CC [FLAG...]: all that the release declared still holds.

Both trees are described by the same facts, each a name and a text: the headers, the macros, the
Meson options, and, from the compiler's debugging information, the functions' types, the structs'
layouts and the constants' values. The new tree may add facts, but neither drop nor change one.
"""
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Facts = Iterator[tuple[str, str]]

# Their comments let later releases add fields at the end.
MAY_GROW = ("stf_cache_candidate", "stf_host_call")

ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
ATTRIBUTE = re.compile(r" +<\w+> +DW_AT_(\w+) *: (?:\(.*?\): )?(.*)")
MACRO = re.compile(r"^#define ((?:stf|STF)_\w*[^\W_])(\(.*?\))? (.+)$", re.M)
INLINE_FUNCTION = re.compile(r"static inline [\w\s*]*?\b(stf_\w*[^\W_])\(")
INTEGER_EXPRESSION = re.compile(r"(\d\w*|(?:STF_|U?INT)\w+|[-+*/<>|&~() ])+")


@dataclass
class Entry:
    """One entry of DWARF: a type, a field, an enumerator, a parameter or a variable."""
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)
    type: "Entry | None" = None

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")


def output_of(*command: str | Path, given: str = "") -> str:
    result = subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    return result.stdout


def read_dwarf(path: Path) -> list[Entry]:
    """Returns the entries at file scope."""
    by_offset: dict[str, Entry] = {}
    parents: list[Entry] = []
    for line in output_of("env", "LC_ALL=C", "readelf", "--debug-dump=info", path).splitlines():
        if found := ENTRY.match(line):
            entry = by_offset[f"<0x{found[2]}>"] = Entry(found[3])
            del parents[int(found[1]):]
            if parents:
                parents[-1].children.append(entry)
            parents.append(entry)
        elif found := ATTRIBUTE.match(line):
            parents[-1].attributes[found[1]] = found[2].strip()
    for entry in by_offset.values():
        if "type" in entry.attributes:
            entry.type = by_offset[entry.attributes["type"]]
    return parents[0].children


def spell(entry: Entry | None) -> str:
    """A type in words, without its typedefs."""
    if entry is None:
        return "void"
    kind = entry.tag.removesuffix("_type")
    if kind in ("typedef", "formal_parameter"):
        return spell(entry.type)
    if kind == "subroutine":
        return f"function({', '.join(map(spell, entry.children))}) giving {spell(entry.type)}"
    if kind == "array":
        return f"array{''.join(map(spell, entry.children))} of {spell(entry.type)}"
    if kind == "subrange":  # GCC gives the last index, and clang the count
        last = int(entry.attributes.get("upper_bound", "-1"), 0)
        return f"[{entry.attributes.get('count', last + 1)}]"
    if kind in ("pointer", "const", "volatile", "restrict"):
        return f"{kind} {spell(entry.type)}"
    return entry.name or kind


def fields_of(record: Entry, path: str, start: int = 0) -> Facts:
    for member in record.children:
        if member.tag != "member" or member.name == "reserved":
            continue
        offset = start + int(member.attributes.get("data_member_location", "0"), 0)
        name = f"{path}.{member.name}".rstrip(".")
        inner = member.type
        if inner and inner.tag in ("structure_type", "union_type") and not inner.name:
            yield from fields_of(inner, name, offset)
        else:
            yield f"field {name}", f"{spell(inner)} at offset {offset}"


def declarations_in(entries: list[Entry]) -> Facts:
    for entry in entries:
        if entry.tag == "enumeration_type":
            for constant in entry.children:
                if constant.name.startswith(("STF_", "probe_")):
                    yield (f"constant {constant.name.removeprefix('probe_')}",
                           str(int(constant.attributes["const_value"], 0)))
        if entry.tag == "variable" and entry.name.startswith("probe_") and entry.type:
            yield f"function {entry.name.removeprefix('probe_')}", spell(entry.type.type)
        if not entry.name.startswith("stf_"):
            continue
        if entry.tag == "typedef":
            yield f"typedef {entry.name}", spell(entry.type)
        if "byte_size" in entry.attributes and entry.name not in MAY_GROW:
            yield f"size of {entry.name}", entry.attributes["byte_size"]
        yield from fields_of(entry, entry.name)


@dataclass
class Tree:
    """A release's folder or the source root. Both have include/ and meson_options.txt."""
    root: Path
    meson: str
    cc: list[str]

    def headers(self) -> list[str]:
        """Those that a program may include. The others say so on their first line."""
        return [path.name for path in sorted(self.root.glob("include/stf/*"))
                if "Private." not in path.read_text().partition("\n")[0]]

    def compile(self, language: str, text: str, *flags: str) -> str:
        names = [name for name in self.headers() if language != "c" or name.endswith(".h")]
        standard = "-std=c11" if language == "c" else "-std=c++17"
        return output_of(*self.cc, f"-I{self.root}/include", standard, *flags, "-x", language, "-",
                         given="".join(f"#include <stf/{name}>\n" for name in names) + text)

    def macros(self, language: str) -> list[tuple[str, str, str]]:
        """The public ones, each with its parameters and its body."""
        return MACRO.findall(self.compile(language, "", "-E", "-dM"))

    def probes(self) -> str:
        """Code that brings the functions and the macros' values into the debugging information."""
        functions = set(INLINE_FUNCTION.findall(self.compile("c", "", "-E", "-P")))
        functions |= set((self.root / "exports.txt").read_text().split())
        numbers = [name for name, parameters, body in self.macros("c")
                   if not parameters and INTEGER_EXPRESSION.fullmatch(body)
                   and not name.startswith("STF_VERSION_")]
        return "".join([*(f"__typeof__({name}) *probe_{name};\n" for name in sorted(functions)),
                        *(f"enum {{ probe_{name} = {name} }};\n" for name in numbers)])

    def options(self, scratch: Path) -> Facts:
        shutil.copyfile(self.root / "meson_options.txt", scratch / "meson_options.txt")
        (scratch / "meson.build").write_text("project('options')\n")
        listing = output_of(self.meson, "introspect", "--buildoptions", scratch / "meson.build")
        for option in json.loads(listing):
            if option["section"] == "user":
                yield f"option {option['name']}", f"{option['type']}, by default '{option['value']}'"
                for choice in option.get("choices", []):
                    yield f"option {option['name']}={choice}", "accepted"

    def facts(self, probes: str) -> Facts:
        for name in self.headers():
            yield f"header {name}", "public"
        for language in ("c", "c++"):
            for name, parameters, _ in self.macros(language):
                yield f"macro {name} in {language}", re.sub(r"\w+", "_", parameters) or "plain"
        with tempfile.TemporaryDirectory() as scratch:
            yield from self.options(Path(scratch))
            self.compile("c", probes, "-c", "-gdwarf-4", "-fno-eliminate-unused-debug-types",
                         "-o", f"{scratch}/probes.o")
            yield from declarations_in(read_dwarf(Path(scratch, "probes.o")))


def main() -> int:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    release, current = (Tree(Path(root), sys.argv[3], sys.argv[4:]) for root in sys.argv[1:3])
    probes = release.probes()
    old, new = dict(release.facts(probes)), dict(current.facts(probes))

    # A tool whose output is no longer understood must not make the comparison empty.
    for sample in ("header stf.h", "macro stf_run in c", "option tests", "constant STF_OK",
                   "constant STF_MAX_RANK", "function stf_grid", "field stf_site.line"):
        if sample not in old:
            sys.exit(f"'{sample}' was not found in {release.root}")

    broken = [name for name in old if new.get(name) != old[name]]
    for name in broken:
        print(f"{name}\n  in {release.root.name}: {old[name]}\n  now: {new.get(name, 'gone')}")
    print(f"{len(old) - len(broken)} of {len(old)} facts still hold")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())

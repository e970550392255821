"""Holds the source to the layout that docs/architecture.md describes."""
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A folder includes only those before it.
LAYERS = [f"core/{name}" for name in (
    "base event logtext engines transport collect kinds config model judge store watch actions "
    "sources report doctor").split()] + [f"tui/{name}" for name in (
        "draw terminal widgets keys notify log views cli commands main.c").split()]
SOURCES_PER_FOLDER = 20
KIND_TABLE = "core/event/spec.h"
KNOW_THE_KINDS = (KIND_TABLE, "core/kinds/", "core/sources/")


def layer_of(path: str) -> str:
    return "/".join(path.split("/")[:2])


def kind_names() -> list[str]:
    return re.findall(r"\bROW\((SERVICE_\w+)", (ROOT / KIND_TABLE).read_text())


def faults() -> Iterator[str]:
    paths = [str(path.relative_to(ROOT))
             for top in ("core", "tui") for path in sorted((ROOT / top).rglob("*.[ch]"))]
    kinds = re.compile(rf"\b({'|'.join(kind_names())})\b")
    for path in paths:
        text = (ROOT / path).read_text()
        if layer_of(path) not in LAYERS:
            yield f"{path}: its folder is not in the list of layers"
            continue
        allowed = LAYERS[:LAYERS.index(layer_of(path)) + 1]
        for header in re.findall(r'^#include "((?:core|tui)/.*)"', text, re.MULTILINE):
            if layer_of(header) not in allowed:
                yield f"{path}: it includes {header}, which is in a later layer"
        kind = kinds.search(text)
        if kind and not path.startswith(KNOW_THE_KINDS):
            yield f"{path}: it names {kind.group()}; ask the kind's manager for a trait instead"
    for folder, count in Counter(Path(p).parent for p in paths if p.endswith(".c")).items():
        if count > SOURCES_PER_FOLDER:
            yield f"{folder}: it has {count} sources, and the limit is {SOURCES_PER_FOLDER}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)

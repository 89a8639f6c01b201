"""The README and the book's pages, taken apart into prose and fenced samples."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FENCE = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)


class Sample(NamedTuple):
    place: str
    language: str
    text: str


def pages() -> list[Path]:
    return [Path("README.md"), *sorted(Path("book/src").rglob("*.md"))]


def samples(page: Path) -> Iterator[Sample]:
    text = page.read_text()
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start()) + 1
        yield Sample(f"{page}:{line}", fence[1].split(",")[0], fence[2])


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())

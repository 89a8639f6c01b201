"""Every relative link leads to a file and a heading, and the table of contents has every page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pages import pages, prose

BOOK = Path("book/src").resolve()


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each relative link as it is written, with its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", link):
            file, _, anchor = link.partition("#")
            yield link, (page.parent / file if file else page).resolve(), anchor


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults() -> Iterator[str]:
    for page in pages():
        for link, file, anchor in links(page):
            if not file.exists():
                yield f"{page}: {link}: no such file"
            elif BOOK in page.resolve().parents and BOOK not in file.parents:
                yield f"{page}: {link}: the built book will not have this file"
            elif anchor and (file.suffix != ".md" or anchor not in anchors(file)):
                yield f"{page}: {link}: no such heading"
    chapters = set(BOOK.rglob("*.md")) - {BOOK / "SUMMARY.md"}
    for chapter in sorted(chapters - {file for _, file, _ in links(BOOK / "SUMMARY.md")}):
        yield f"SUMMARY.md: no link to {chapter.name}"


sys.exit("\n".join(faults()) or None)

"""Which files of a crate name items of which others, read from the source's paths.

A path counts wherever it stands: in a `use`, or written out in code. One that goes through a
re-export counts for the file that defines the item. A method call has no path, and does not count.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# A module's or an item's path from the crate's root.
Name = tuple[str, ...]

TOKEN = re.compile(
    r"""
      (?P<skipped> //[^\n]* | /\*.*?\*/
        | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes) | [bc]?"(?:\\.|[^"\\])*" | b?'(?:\\.[^']*|[^'\\])'
        | pub\s*\(\s*(?:crate|super|self|in\s[^)]*)\s*\) (?=\s+(?!use\b)) )
    | (?:r\#)?\w+ | :: | \S
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass
class Module:
    file: Path
    # The names that its `use` items bring in, each with its path as it is written.
    imports: dict[str, Name] = field(default_factory=dict)
    # Every path in it, as it is written.
    paths: list[Name] = field(default_factory=list)


def use_tree(tokens: list[str], prefix: Name = ()) -> Iterator[tuple[str, Name]]:
    """Takes one tree of a `use` off the reversed tokens, and gives each name with its path."""
    path, alias = prefix, None
    while tokens[-1] not in (",", "}", ";"):
        token = tokens.pop()
        if token == "{":
            while tokens[-1] != "}":
                yield from use_tree(tokens, path)
                if tokens[-1] == ",":
                    tokens.pop()
            tokens.pop()
            return
        if token == "as":
            alias = tokens.pop()
        elif token != "::" and not (token == "self" and path):
            path += (token,)
    if path:
        yield alias or path[-1], path


def read(file: Path, name: Name, modules: dict[Name, Module]) -> None:
    """Adds the file's module, and those that it has inline."""
    tokens = [match[0] for match in TOKEN.finditer(file.read_text()) if not match["skipped"]][::-1]
    modules[name] = Module(file)
    # For each open brace, the module that its contents belong to.
    scopes = [name]
    while tokens:
        token, module = tokens.pop(), modules[scopes[-1]]
        if token == "mod" and tokens[-2:-1] == ["{"]:
            scopes.append((*scopes[-1], tokens.pop()))
            modules[scopes[-1]] = Module(file)
            tokens.pop()
        elif token == "{":
            scopes.append(scopes[-1])
        elif token == "}":
            scopes.pop()
        elif token == "use" and tokens[-1] != "<":
            for alias, path in use_tree(tokens):
                module.imports[alias] = path
                module.paths.append(path)
        elif tokens[-1:] == ["::"]:
            path = (token,)
            while tokens[-1] == "::" and tokens[-2].isidentifier():
                tokens.pop()
                path += (tokens.pop(),)
            module.paths.append(path)
    assert scopes == [name], f"{file}: its braces were misread"


def owner(modules: dict[Name, Module], start: Name, path: Name, hops: int = 10) -> Name | None:
    """The module that a path names, or that defines its item. `None` for another crate's."""
    here = start
    for place, segment in enumerate(path):
        imported = modules[here].imports.get(segment)
        if segment == "crate":
            here = ()
        elif segment == "super":
            here = here[:-1]
        elif (*here, segment) in modules:
            here = (*here, segment)
        elif imported and segment != "*" and hops:
            return owner(modules, here, imported + path[place + 1 :], hops - 1)
        elif segment != "self":
            return here if place else None
    return here


def imports(source: Path) -> dict[tuple[Path, Path], str]:
    """For each file and each other file that it imports, one path that does so. Files are relative to `source`."""
    modules: dict[Name, Module] = {}
    for file in sorted(source.rglob("*.rs")):
        parts = file.relative_to(source).with_suffix("").parts
        read(file, parts[:-1] if parts[-1] == "mod" or parts == ("lib",) else parts, modules)
    found: dict[tuple[Path, Path], str] = {}
    for name, module in modules.items():
        for path in module.paths:
            target = owner(modules, name, path)
            if target is not None and modules[target].file != module.file:
                pair = module.file.relative_to(source), modules[target].file.relative_to(source)
                found.setdefault(pair, "::".join(path))
    return found

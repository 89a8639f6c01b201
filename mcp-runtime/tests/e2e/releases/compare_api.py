"""compare_api.py LIST_API RELEASED TODAY: every public item of a release is still there, and is as it was.

RELEASED and TODAY are rustdoc's JSON. An item may be added, unless released code would have to name it.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

list_api, released, today = sys.argv[1:]

NOT_PROMISED = [
    # A type may gain an auto trait.
    r"^impl(<.*>)? !",
    # Stable Rust cannot name these two.
    r"^impl(<.*>)? core::marker::(Freeze|UnsafeUnpin) for ",
]


def listed(file: str) -> set[str]:
    """A line for each item and each impl, with its whole signature."""
    lines = subprocess.check_output([list_api, file], text=True).splitlines()
    modules = {line.removeprefix("pub mod ") for line in lines if line.startswith("pub mod ")}

    def is_for_private_type(line: str) -> bool:
        """Only generated code names such a type, and it comes from the same release."""
        target = re.match(r"impl.* for (mcp_runtime(?:::[a-z_]+)*)::[A-Z]", line)
        return target is not None and target[1] not in modules

    promised = (line for line in lines if not any(re.search(pattern, line) for pattern in NOT_PROMISED))
    # A user cannot tell whether private fields have names.
    return {re.sub(r"\(_(, _)*\)$", "", line) for line in promised if not is_for_private_type(line)}


def closed_lists(file: str) -> Iterator[str]:
    """What a user's code names in full: a trait's required items, an enum's variants, a struct's fields."""
    index = json.loads(Path(file).read_text())["index"]
    public = listed(file)

    def line(what: str, ids: list[int]) -> str:
        return f"{what}: {sorted(index[str(id)]['name'] for id in ids)}"

    def is_required(id: int) -> bool:
        [details] = index[str(id)]["inner"].values()
        return not details["has_body"] if "has_body" in details else details.get("value", details["type"]) is None

    enums = (item for item in index.values() if "enum" in item["inner"])
    enum_of = {id: enum for enum in enums for id in enum["inner"]["enum"]["variants"]}

    def can_be_named(item: dict) -> bool:
        """rustdoc also lists a trait that only the hidden module exports, as `use Trait as _`, and a type
        that only the fields of a hidden type mention."""
        owner = enum_of.get(item["id"], item)
        [kind] = owner["inner"]
        declared = rf"(#\[\S+\] )*pub {kind} [a-z_:]+::{owner['name']}\b"
        return any(re.match(declared, line) for line in public)

    for item in index.values():
        [(kind, details)] = item["inner"].items()
        if item["crate_id"] != 0 or "non_exhaustive" in item["attrs"]:
            continue
        if kind in ("trait", "enum", "struct", "variant") and not can_be_named(item):
            continue
        if kind == "trait":
            yield line(f"the required items of {item['name']}", list(filter(is_required, details["items"])))
            if details["is_dyn_compatible"]:
                yield f"dyn {item['name']}"
        elif kind == "enum" and not details["has_stripped_variants"]:
            yield line(f"all variants of {item['name']}", details["variants"])
        elif kind in ("struct", "variant") and isinstance(details["kind"], dict):
            fields = details["kind"].get("plain") or details["kind"].get("struct")
            if fields and not fields["has_stripped_fields"]:
                yield line(f"all fields of {item['name']}", fields["fields"])


before, after = (listed(file) | set(closed_lists(file)) for file in (released, today))
assert len(before) > 1, f"{released} has no public item"
after |= {line.replace("pub const fn ", "pub fn ") for line in after}
if lost := sorted(before - after):
    sys.exit("\n  ".join(["these are gone, or have changed:", *lost]))
print(f"all {len(before)} released items are unchanged")

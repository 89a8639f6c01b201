"""Reads lines of `PACKAGE|LICENCE`, and fails unless each package can be used under allowed licences alone."""

import re
import sys

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}


def is_allowed(expression: str) -> bool:
    """Judges an SPDX expression, in which `AND` binds more tightly than `OR`. Older crates write `/` for `OR`."""
    if inner := re.search(r"\(([^()]*)\)", expression):
        verdict = "MIT" if is_allowed(inner[1]) else "refused"
        return is_allowed(expression.replace(inner[0], verdict))
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in choice.split(" AND ")) for choice in choices)


assert is_allowed("(GPL-3.0 OR MIT) AND ISC") and not is_allowed("(MIT OR ISC) AND GPL-3.0") and not is_allowed("")
packages = dict(line.strip().removesuffix(" (*)").split("|") for line in sys.stdin if line.strip())
assert packages, "cargo listed no package"
refused = [f"{package}: {licence or 'no licence'}" for package, licence in packages.items() if not is_allowed(licence)]
if refused:
    sys.exit("These need a decision, and then an entry in ALLOWED or another crate:\n" + "\n".join(refused))
print(f"{len(packages)} packages have allowed licences")

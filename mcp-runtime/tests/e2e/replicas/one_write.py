"""one_write.py URL KEY OUTCOME: a keyed write has this outcome, and reads before and after it agree."""

import sys

from wire import call, expect, text

url, key, expected = sys.argv[1:]


def notes() -> int:
    return text(expect(call(url, "notes_list", {}), "ran")).count(key)


before = notes()
expect(call(url, "notes_add", {"text": key, "idempotency_key": key}), expected)
assert notes() - before == (1 if expected == "ran" else 0), "the notes do not match the answer"

"""tutorial.py LANGUAGE: prints the tutorial's samples in that language."""

import sys
from pathlib import Path

from pages import samples

for sample in samples(Path("book/src/tutorial.md")):
    if sample.language == sys.argv[1]:
        print(sample.text, end="")

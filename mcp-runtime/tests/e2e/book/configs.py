"""configs.py PROGRAM FOLDER: the program's `check` accepts every sample of mcp.toml."""

import re
import subprocess
import sys
from pathlib import Path

from pages import pages, samples

program, config = sys.argv[1], Path(sys.argv[2], "mcp.toml")
faults: list[str] = []
loaded = 0
for page in pages():
    for sample in samples(page):
        if not sample.language:
            faults.append(f"{sample.place}: the fence has no language")
        is_config = sample.language == "toml" and not re.match(r"\[(dev-)?dependencies\]", sample.text)
        # The tutorial's config is for its own program, and checks/tutorial loads it.
        if is_config and page.name != "tutorial.md":
            config.write_text(sample.text)
            check = subprocess.run([program, "check", "--config", config], capture_output=True, text=True)
            loaded += 1
            if check.returncode != 0:
                faults.append(f"{sample.place}: {check.stderr}")

if faults or not loaded:
    sys.exit("\n".join(faults) or "no sample of a config was found")
print(f"{loaded} configs load")

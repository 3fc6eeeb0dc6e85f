"""The folders of src/ depend on each other in the order that docs/architecture.md lists them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def test_includes_go_one_way():
    rows = re.findall(r"^\| (`src/.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    order = re.findall(r"src/(\w+)/", " ".join(rows))
    assert sorted(order) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    for place, folder in enumerate(order):
        allowed = {folder} if folder == "cli" else set(order[: place + 1])
        for path in (ROOT / "src" / folder).rglob("*.[ch]*"):
            used = set(re.findall(r'#include "(\w+)/', path.read_text())) & set(order)
            assert used <= allowed, f"{path} includes {used - allowed}"

"""The demo's scripted agent (`build`) and its bar (`check`). It is run as a file."""

import ast
import os
import sys
import time
from pathlib import Path


def build(module: Path) -> None:
    told_why = "What happened last time" in sys.stdin.read()
    time.sleep(0.4 + len(module.name) % 4 * 0.3)
    docstring = f'"""Totals for {module.stem}."""\n\n'
    if module.stem == "legacy":
        docstring = "# To be documented.\n"
    if module.stem == "tax" and not told_why:
        docstring = '"""Totals for tax.\n\n'
    if module.stem != "cart" or told_why:
        module.write_text(docstring + module.read_text())
    if module.stem in ("orders", "users"):
        with Path("CHANGELOG").open("a") as changelog:
            changelog.write(f"- Documented {module}\n")
        print("FINDING: public modules also need a line in CHANGELOG")
    print("All done, and every test passes!")


def check(module: Path) -> None:
    try:
        if not ast.get_docstring(ast.parse(module.read_text())):
            sys.exit("no docstring")
    except SyntaxError:
        sys.exit("it no longer parses")


if __name__ == "__main__":
    {"build": build, "check": check}[sys.argv[1]](Path(os.environ["DELIVER_ITEM"]))

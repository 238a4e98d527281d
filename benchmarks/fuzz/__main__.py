"""`python -m benchmarks.fuzz command|handoff|policy [SECONDS]`. Needs `pip install atheris`."""

import argparse
import importlib
import sys
from pathlib import Path

# The corpus grows from run to run, and a failing input is saved beside it.
WORK = Path(".cache/fuzz")
HANG_SECONDS = 5
LONGEST_INPUT = 4096


def _prepare(parser: str) -> list[str]:
    """Write the seeds and the dictionary, and return libFuzzer's arguments for them."""
    from benchmarks.fuzz.seeds import PIECES, TEXTS

    corpus, dictionary = WORK / parser, WORK / f"{parser}.dict"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(TEXTS[parser]):
        (corpus / f"seed-{number}").write_bytes(text.encode())
    words = ("".join(f"\\x{byte:02x}" for byte in piece.encode()) for piece in PIECES[parser])
    dictionary.write_text("".join(f'"{word}"\n' for word in words if len(word) <= 4 * 64))
    return [str(corpus), f"-dict={dictionary}", f"-artifact_prefix={WORK / parser}-"]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parser", choices=("command", "handoff", "policy"))
    arguments.add_argument("seconds", type=int, nargs="?", default=180)
    options = arguments.parse_args()
    atheris = importlib.import_module("atheris")
    with atheris.instrument_imports(include=["bot", "markdown_it", "yaml"]):
        from benchmarks.fuzz import claims
    claim = getattr(claims, options.parser)
    limits = [
        f"-max_total_time={options.seconds}",
        f"-timeout={HANG_SECONDS}",
        f"-max_len={LONGEST_INPUT}",
        "-print_final_stats=1",
    ]
    atheris.Setup(
        [sys.argv[0], *_prepare(options.parser), *limits],
        lambda data: claim(data.decode(errors="replace")),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()

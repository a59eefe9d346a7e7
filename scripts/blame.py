#!/usr/bin/env python3
"""Measures how often the line that a finding marks as guilty is one that the planted fault changed."""

import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SPLITCHECK = os.environ.get("SPLITCHECK", "target/release/splitcheck")
# A numbered line of code, and below it a mark that says that it destroys the value.
GUILTY = re.compile(
    r"^ *(\d+) \|.*\n(?: *\|.*\n)*? *\|[ |^-]*(?:overwrites|clobbers|the call destroys|loads a constant)",
    re.MULTILINE,
)


def splitcheck(*arguments: str) -> str:
    run = subprocess.run(
        [SPLITCHECK, *arguments], capture_output=True, text=True, check=False
    )
    return run.stdout


def changed_lines(fixture: str) -> set[int]:
    """The numbers of the lines of the faulty code that the right code does not have."""
    emit = ["explain", fixture, "--emit=code"]
    right, wrong = splitcheck(*emit, "--fault=none"), splitcheck(*emit)
    matcher = difflib.SequenceMatcher(
        None, right.splitlines(), wrong.splitlines(), autojunk=False
    )
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    return {line + 1 for *_, first, end in changes for line in range(first, end)}


def verdicts(fault: str, seed: int, folder: str) -> list[bool]:
    options = [f"--fault={fault}", f"--seed={seed}", f"--out={folder}"]
    found = json.loads(splitcheck("fuzz", "--first", "--jobs=1", "--json", *options))
    results = []
    for fixture in (finding["fixture"] for finding in found["findings"]):
        message = json.loads(splitcheck("replay", fixture, "--json"))["findings"][0][
            "message"
        ]
        # A missing copy is no write, and neither is the harmless one that is shown beside it.
        if (mark := GUILTY.search(message)) and "is not handed on here" not in message:
            results.append(int(mark[1]) in changed_lines(fixture))
    return results


def main() -> None:
    seeds = range(1, 1 + int(sys.argv[1]) if sys.argv[1:] else 11)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for fault in sorted(path.stem for path in Path("corpus/faults").glob("*.bril")):
            own = [
                verdict for seed in seeds for verdict in verdicts(fault, seed, folder)
            ]
            if not all(own):
                print(f"{fault}: {sum(own)} of {len(own)}", flush=True)
            results += own
    print(f"all: {sum(results)} of {len(results)} ({sum(results) / len(results):.1%})")


if __name__ == "__main__":
    main()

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
# A constant that the allocator loads has no source instruction beside it.
MOVE = re.compile(r"= (MOV|LD|ST|REMAT) |= const [^#]*$")


def splitcheck(*arguments: str) -> str:
    run = subprocess.run(
        [SPLITCHECK, *arguments], capture_output=True, text=True, check=False
    )
    return run.stdout


def places(code: str) -> list[tuple[str, ...]]:
    """For each line, what a fault can change about it.

    Many faults leave a move out, such as the one that saves a value. So a move stands for its whole
    run, and an instruction for itself with the run before it.
    """
    result: list[tuple[str, ...]] = []
    run: list[str] = []
    for line in code.splitlines():
        if MOVE.search(line):
            run.append(line)
            continue
        source = line.partition("#")[2] or line
        result += [(*run, source)] * len(run) + [(*run, line)]
        run = []
    return result


def is_changed(fixture: str, line: int) -> tuple[bool, bool]:
    """Whether the right code lacks this line of the faulty code: with its run, and by its text alone."""
    emit = ["explain", fixture, "--emit=code"]
    right, wrong = splitcheck(*emit, "--fault=none"), splitcheck(*emit)
    matcher = difflib.SequenceMatcher(
        None, right.splitlines(), wrong.splitlines(), False
    )
    kept = [
        range(first, first + size) for _, first, size in matcher.get_matching_blocks()
    ]
    is_new_text = not any(line in lines for lines in kept)
    return is_new_text or places(wrong)[line] not in places(right), is_new_text


def verdicts(fault: str, seed: int, folder: str) -> list[tuple[bool, bool]]:
    options = [f"--fault={fault}", f"--seed={seed}", f"--out={folder}"]
    found = json.loads(splitcheck("fuzz", "--first", "--jobs=1", "--json", *options))
    results = []
    for fixture in (finding["fixture"] for finding in found["findings"]):
        message = json.loads(splitcheck("replay", fixture, "--json"))["findings"][0][
            "message"
        ]
        # A missing copy is no write, and neither is the harmless one that is shown beside it.
        if (mark := GUILTY.search(message)) and "is not handed on here" not in message:
            results.append(is_changed(fixture, int(mark[1]) - 1))
    return results


def main() -> None:
    seeds = range(1, 1 + int(sys.argv[1]) if sys.argv[1:] else 11)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for fault in sorted(path.stem for path in Path("corpus/faults").glob("*.bril")):
            own = [
                verdict for seed in seeds for verdict in verdicts(fault, seed, folder)
            ]
            if misses := sum(not changed for changed, _ in own):
                print(f"{fault}: {misses} of {len(own)} are unchanged", flush=True)
            results += own
    for title, count in zip(["changed", "by text alone"], map(sum, zip(*results))):
        print(f"{title}: {count} of {len(results)} ({count / len(results):.1%})")


if __name__ == "__main__":
    main()

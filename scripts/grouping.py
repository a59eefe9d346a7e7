#!/usr/bin/env python3
"""Measures how well failures are grouped, on bugs that are known exactly.

Each bug is found alone, and its findings are then known to three further kinds of run: the bug
with a new seed, the bug with each other one, and each other one without it.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SPLITCHECK = os.environ.get("SPLITCHECK", "target/release/splitcheck")
FAULTY = "tests/subjects/faulty.py"
Bugs = tuple[str, ...]


@dataclass
class Subject:
    bugs: list[str]
    # The options of `fuzz` that test it with these bugs in it.
    options: Callable[[Bugs], list[str]]


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def planted() -> Subject:
    names = [path.stem for path in sorted(Path("corpus/faults").glob("*.bril"))]
    return Subject(names, lambda bugs: [f"--fault={bug}" for bug in bugs])


def served(allocator: str) -> Subject:
    """A built-in allocator behind the protocol, where splitcheck cannot see its faults."""

    def options(bugs: Bugs) -> list[str]:
        command = f"{SPLITCHECK} serve --allocator {allocator} --fault {','.join(bugs)}"
        machine = "random" if "narrow-slot" in bugs else "r4"
        return [f"--allocator=exec:{command}", f"--machine={machine}"]

    def is_part_of_it(bug: str) -> bool:
        serve = [SPLITCHECK, "serve", "--allocator", allocator, "--fault", bug]
        run = subprocess.run(
            serve, input="", capture_output=True, text=True, check=False
        )
        return run.returncode == 0

    return Subject(list(filter(is_part_of_it, planted().bugs)), options)


def python() -> Subject:
    names = output("python3", FAULTY, "--list").split()
    return Subject(
        names, lambda bugs: [f"--allocator=exec:python3 {FAULTY} {' '.join(bugs)}"]
    )


@dataclass
class Experiment:
    subject: Subject
    folder: Path
    seed: int
    cases: int

    def fuzz(self, bugs: Bugs, seed: int, *options: str) -> list[Any]:
        """The new findings."""
        limits = [f"--seed={seed}", f"--cases={self.cases}", "--jobs=1", "--json"]
        report = output(
            SPLITCHECK, "fuzz", *self.subject.options(bugs), *limits, *options
        )
        return list(json.loads(report)["findings"])

    def discover(self, bug: str) -> int:
        return len(self.fuzz((bug,), self.seed, f"--out={self.folder / bug}"))

    def finds_more(self, known: str, bugs: Bugs) -> bool:
        options = [
            f"--known={self.folder / known}",
            f"--out={self.folder / 'more' / known}",
        ]
        return bool(self.fuzz(bugs, self.seed + 1, "--first", *options))


def report(title: str, holds: dict[str, bool]) -> None:
    misses = [name for name, it in holds.items() if not it]
    share = 1 - len(misses) / len(holds)
    print(
        f"{title}: {len(holds) - len(misses)} of {len(holds)} ({share:.1%})",
        *misses,
        flush=True,
    )


def measure(experiment: Experiment, bugs: list[str], steps: list[str]) -> None:
    finds_more = experiment.finds_more
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        groups = dict(zip(bugs, pool.map(experiment.discover, bugs)))
        report("found", {bug: count > 0 for bug, count in groups.items()})
        several = [f"{bug}={count}" for bug, count in groups.items() if count > 1]
        print(
            f"groups: median {statistics.median(groups.values())}", *several, flush=True
        )
        bugs = [bug for bug in bugs if groups[bug]]
        quiet = pool.map(lambda bug: not finds_more(bug, (bug,)), bugs)
        report("silent with a new seed", dict(zip(bugs, quiet)))
        pairs = [(a, b) for a in bugs for b in experiment.subject.bugs if a != b]
        names = [f"{a}+{b}" for a, b in pairs]
        if "beside" in steps:
            found = pool.map(lambda pair: finds_more(pair[0], pair), pairs)
            report("found beside a known bug", dict(zip(names, found)))
        if "after" in steps:
            found = pool.map(lambda pair: finds_more(pair[0], pair[1:]), pairs)
            report("found after it was fixed", dict(zip(names, found)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "subject", choices=["planted", "python", "graph", "linear", "linear-split"]
    )
    parser.add_argument("bugs", nargs="*", help="the known ones (default: all)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument(
        "--pairs", nargs="*", choices=["beside", "after"], default=["beside", "after"]
    )
    parser.add_argument("--keep", type=Path, help="a new folder for the findings")
    args = parser.parse_args()
    own = {"planted": planted, "python": python}.get(args.subject)
    subject = own() if own else served(args.subject)
    with tempfile.TemporaryDirectory() as scratch:
        experiment = Experiment(
            subject, args.keep or Path(scratch), args.seed, args.cases
        )
        measure(experiment, args.bugs or subject.bugs, args.pairs)


if __name__ == "__main__":
    main()

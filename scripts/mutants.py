#!/usr/bin/env python3
"""Spoils LLVM's allocation of zlib in small ways. `verify` must not prove a mutant that behaves otherwise."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mir_model import NUMBERED, Blocks, cells, differs

SPLITCHECK = os.environ.get("SPLITCHECK", "target/release/splitcheck")
CLANG = os.environ.get("CLANG", "clang")
PRINTING = [
    "-print-before=greedy,regallocfast",
    "-print-after=stack-slot-coloring,regallocfast",
    "-print-regmask-num-regs=-1",
]
MOST_LINES = 700
CONSTANT = re.compile(
    r"(= (?:MOV(?:32|64)ri\d*|MOVi\d*(?:imm)?|LUI|ADDI \$x0,) )(-?\d+)"
)
NARROWER = {
    r"MOV64mr (.*)\$r([a-z]+) ::": r"MOV32mr \1$e\2 ::",
    r"MOV64mr (.*)\$r(\d+) ::": r"MOV32mr \1$r\2d ::",
    r"STRXui (.*?)\$x(\d)": r"STRWui \1$w\2",
    r"^SD ": "SW ",
}


@dataclass
class Function:
    before: str
    heading: str
    blocks: Blocks

    def first_slot(self) -> int:
        return len(re.findall(r"fi#\d", self.before))

    def slots(self) -> list[str]:
        count = len(re.findall(r"fi#\d", self.heading))
        return [f"%stack.{number}" for number in range(self.first_slot(), count)]

    def dump(self, name: str, blocks: Blocks) -> str:
        body = "".join(
            f"bb.{number}:\n" + "\n".join(lines) + "\n"
            for number, lines in blocks.items()
        )
        text = f"{self.before}{self.heading}{body}# End machine code for function f.\n"
        return re.sub(r"(?<=Machine code for function )[^:]*", name, text)


def compile_zlib(target: str) -> list[Function]:
    fetch = Path(__file__).parent / "fetch-programs"
    zlib = (
        Path(subprocess.check_output([fetch], text=True).strip()) / "libz-sys/src/zlib"
    )
    command = [
        CLANG,
        f"--target={target}-linux",
        "-w",
        "-S",
        "-o-",
        "-DZ_SOLO",
        "-ffreestanding",
    ]
    functions = []
    for level, limit in [("-O0", 0), ("-O2", 7)]:
        options = [
            word
            for it in [*PRINTING, f"-stress-regalloc={limit}"]
            for word in ("-mllvm", it)
        ]
        for name in ["adler32.c", "deflate.c", "trees.c", "inftrees.c", "inffast.c"]:
            run = subprocess.run(
                [*command, level, *options, zlib / name],
                capture_output=True,
                text=True,
                check=True,
            )
            sides = re.split(r"(?m)^(?=# \*\*\* IR Dump)", run.stderr)
            pairs = [
                it
                for it in pairwise(sides)
                if "Dump Before" in it[0] and "NoVRegs" in it[1]
            ]
            functions += [read(*it) for it in pairs if it[1].count("\n") < MOST_LINES]
    return functions


def read(before: str, after: str) -> Function:
    heading, *parts = re.split(r"(?m)^(?:\d+B\t)?bb\.(\d+).*\n", after)
    blocks = {}
    for number, text in zip(parts[::2], parts[1::2]):
        lines = [re.sub(r"^\d+B", "", line).strip() for line in text.splitlines()]
        blocks[int(number)] = [line for line in lines if line and line[0] not in ";#"]
    return Function(before, heading, blocks)


class Mutations:
    """Each takes two lines in a row, and gives what replaces them. They are the same if it does not apply."""

    def __init__(self, target: str, function: Function, draw: random.Random) -> None:
        self.target, self.function, self.draw = target, function, draw

    def slot_in(self, line: str) -> str | None:
        return next(
            (
                it
                for it in re.findall(r"%stack\.\d+", line)
                if it in self.function.slots()
            ),
            None,
        )

    def drop_spill(self, line: str, rest: list[str]) -> list[str]:
        return rest if self.slot_in(line) and "(store" in line else [line, *rest]

    def drop_reload(self, line: str, rest: list[str]) -> list[str]:
        return rest if self.slot_in(line) and "(load" in line else [line, *rest]

    def drop_copy(self, line: str, rest: list[str]) -> list[str]:
        return rest if "= COPY" in line else [line, *rest]

    def other_slot(self, line: str, rest: list[str]) -> list[str]:
        if slot := self.slot_in(line):
            line = re.sub(rf"{slot}\b", self.draw.choice(self.function.slots()), line)
        return [line, *rest]

    def other_register(self, line: str, rest: list[str]) -> list[str]:
        def names(text: str) -> list[re.Match[str]]:
            return list(
                re.finditer(
                    r"(?<=renamable \$)\w+", re.split("implicit|<regmask", text)[0]
                )
            )

        if own := names(line):
            old = self.draw.choice(own)
            lines = [it for block in self.function.blocks.values() for it in block]
            size = len(cells(self.target, old[0]))
            others = [
                it[0]
                for text in lines
                for it in names(text)
                if len(cells(self.target, it[0])) == size
            ]
            line = line[: old.start()] + self.draw.choice(others) + line[old.end() :]
        return [line, *rest]

    def other_constant(self, line: str, rest: list[str]) -> list[str]:
        return [CONSTANT.sub(lambda it: f"{it[1]}{int(it[2]) ^ 1}", line), *rest]

    def narrower_spill(self, line: str, rest: list[str]) -> list[str]:
        for wide, narrow in NARROWER.items():
            if self.slot_in(line) and re.search(wide, line):
                line = re.sub(wide, narrow, line).replace("(s64)", "(s32)")
        return [line, *rest]

    def exchange(self, line: str, rest: list[str]) -> list[str]:
        # Nothing but a branch may follow one.
        return (
            [line, *rest]
            if "%bb." in rest[0] or re.search("RET|_JT|BRIND|JMP|BR ", rest[0])
            else [*rest, line]
        )

    def all(self) -> list[Callable[[str, list[str]], list[str]]]:
        drops = [self.drop_spill, self.drop_reload, self.drop_copy]
        return [
            *drops,
            self.other_slot,
            self.other_register,
            self.other_constant,
            self.narrower_spill,
            self.exchange,
        ]


@dataclass
class Mutant:
    kind: str
    function: Function
    site: int
    blocks: Blocks
    change: str


def mutate(target: str, functions: list[Function], draw: random.Random) -> Mutant:
    while True:
        function = draw.choice(functions)
        mutation = draw.choice(Mutations(target, function, draw).all())
        sites = [
            (number, at)
            for number, lines in function.blocks.items()
            for at in range(len(lines) - 1)
        ]
        for site, at in draw.sample(sites, min(len(sites), 40)):
            lines = function.blocks[site]
            old = lines[at : at + 2]
            if (
                not old[0].startswith(("successors:", "liveins:"))
                and (new := mutation(old[0], old[1:])) != old
            ):
                blocks = function.blocks | {site: lines[:at] + new + lines[at + 2 :]}
                return Mutant(
                    mutation.__name__,
                    function,
                    site,
                    blocks,
                    "\n".join([*old, "became", *new]),
                )


def judge(target: str, count: int, draw: random.Random) -> Counter[tuple[str, str]]:
    functions = compile_zlib(target)
    mutants = [mutate(target, functions, draw) for _ in range(count)]
    dump = "".join(
        it.function.dump(str(number), it.blocks) for number, it in enumerate(mutants)
    )
    dump += "".join(it.dump("original", it.blocks) for it in functions)
    verify = [SPLITCHECK, "verify", "--json", "--target", target, "-"]
    report = json.loads(
        subprocess.run(
            verify, input=dump, capture_output=True, text=True, check=False
        ).stdout
    )
    verdicts = {it["function"]: "unsupported" for it in report["unsupported_functions"]}
    verdicts |= {it["function"]: "rejected" for it in report["findings"]}
    if report["functions"] != count + len(functions) or "original" in verdicts:
        sys.exit(f"{target}: the originals are not all proved: {report['errors']}")
    counts: Counter[tuple[str, str]] = Counter()
    for number, it in enumerate(mutants):
        outcome = verdicts.get(str(number), "harmless")
        arguments = (
            target,
            it.function.first_slot(),
            it.function.blocks,
            it.blocks,
            it.site,
        )
        if outcome == "harmless" and differs(*arguments, paths=30):
            print(
                f"{target}: missed in bb.{it.site} of {it.function.heading.splitlines()[1]}\n{it.change}\n"
            )
            outcome = "missed"
        elif outcome == "unsupported" and not differs(*arguments, paths=30):
            outcome = "unsupported, and harmless"
        counts[it.kind, outcome] += 1
        # The model must be able to see a mistake.
        if outcome == "rejected" and number % 10 == 0:
            counts[
                "model", "confirms" if differs(*arguments, paths=30) else "sees nothing"
            ] += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--count", type=int, default=1500, help="for each of the four targets"
    )
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    for target in NUMBERED:
        counts += judge(target, arguments.count, random.Random(arguments.seed))
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{count:7} {kind} {outcome}")
    is_blind = counts["model", "confirms"] < 3 * counts["model", "sees nothing"]
    return int(is_blind or any(outcome == "missed" for _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main())

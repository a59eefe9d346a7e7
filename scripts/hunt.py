#!/usr/bin/env python3
"""Verifies random modules of llvm-stress with few registers, over the targets and allocators."""

import argparse
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

SPLITCHECK = os.environ.get("SPLITCHECK", "target/release/splitcheck")
STRESS = os.environ.get("LLVM_STRESS", "llvm-stress")
TARGETS = [
    "-mtriple=x86_64-linux",
    "-mtriple=x86_64-linux -mcpu=haswell",
    "-mtriple=x86_64-linux -mcpu=skylake-avx512",
    "-mtriple=aarch64-linux",
    "-mtriple=riscv64-linux -mattr=+m,+d",
    "-mtriple=armv7a-linux-gnueabihf",
    "-mtriple=thumbv7a-linux-gnueabihf",
]
ALLOCATORS = ["-O2", "-O2", "-regalloc=basic", "-regalloc=pbqp", "-O0"]
# Instruction selection loops on some of these modules.
TIMEOUT_SECONDS = "20"


def try_seed(seed: int, folder: Path, out: Path) -> tuple[str, str]:
    """Returns the outcome, and what it is due to."""
    draw = random.Random(seed)
    options = [*draw.choice(TARGETS).split(), draw.choice(ALLOCATORS)]
    options.append(f"-stress-regalloc={draw.choice([0, 5, 6, 8, 12])}")
    module = folder / "module.ll"
    size = f"-size={draw.choice([30, 100, 300])}"
    subprocess.run([STRESS, f"-seed={seed % 2**32}", size, "-o", module], check=True)
    verify = ["verify", "--json", "--stage=all", str(module), "--", *options]
    run = subprocess.run(
        ["timeout", TIMEOUT_SECONDS, SPLITCHECK, *verify],
        capture_output=True,
        check=False,
    )
    if run.returncode == 124:
        return "skipped", "out of time"
    report = json.loads(run.stdout)
    if report["findings"]:
        out.mkdir(parents=True, exist_ok=True)
        path = out / f"{seed}.ll"
        command = f"splitcheck verify --stage=all %s -- {shlex.join(options)}"
        path.write_text(f"; RUN: {command}\n{module.read_text()}")
        print(f"{path}: {shlex.join(options)}\n{report['findings'][0]['message']}\n")
        return "wrong", report["findings"][0]["cause"]
    if report["errors"]:
        return "skipped", "llc failed"
    if report["unsupported"]:
        reason = report["unsupported_functions"][0]["reason"]
        print(f"seed {seed}, {size} {shlex.join(options)}: {reason}")
        return "unsupported", reason
    return "proved", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="that of the first module")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--out", type=Path, default=Path("findings"))
    arguments = parser.parse_args()
    end = time.monotonic() + arguments.seconds
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            seed = arguments.seed + counts.total()
            counts[try_seed(seed, Path(folder), arguments.out)] += 1
    for (outcome, reason), count in sorted(counts.items()):
        print(f"{count:7} {outcome} {reason}")
    if any(outcome == "wrong" for outcome, _ in counts):
        return 1
    # LLVM cannot compile every random module, but a hunt that judged little is no pass.
    return 0 if 2 * counts["proved", ""] > counts.total() else 2


if __name__ == "__main__":
    sys.exit(main())

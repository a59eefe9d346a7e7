"""The example allocator, made to misbehave on a function with a stack use: rogue.py DEED."""

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "allocator.py"))
FAR = 2**32 - 1
EDITS: dict[str, dict[str, Any]] = {
    "register": {"before": 1, "to": "R63", "from": "R0"},
    "slot": {"before": 1, "to": f"S{FAR}", "from": "R0"},
    "gap": {"before": FAR, "to": "R1", "from": "R0"},
    "block": {"edge": [FAR, 0], "to": "R1", "from": "R0"},
    "successor": {"edge": [0, FAR], "to": "R1", "from": "R0"},
    "negative": {"before": -1, "to": "R1", "from": "R0"},
}


def misbehave(deed: str, answer: dict[str, Any]) -> None:
    if deed in EDITS:
        answer["edits"].append(EDITS[deed])
    elif deed == "instruction":
        answer["locations"].append(["R0"])
    elif deed == "id":
        answer["id"] += 1
    elif deed == "print":
        print("a word of debugging")
    elif deed == "bytes":
        os.write(1, b"\xff\x00\x1b[2J\n")
    elif deed == "raise":
        raise ValueError("on purpose")


def main() -> None:
    sys.stdin.readline()
    print(json.dumps({"protocol": 1, "without": EXAMPLE["UNSUPPORTED"]}), flush=True)
    machine = None
    for line in sys.stdin:
        request = json.loads(line)
        machine = request.get("machine", machine)
        answer = EXAMPLE["allocate"](request, machine)
        if any(use[1] == "stack" for inst in request["insts"] for use in inst["uses"]):
            misbehave(sys.argv[1], answer)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()

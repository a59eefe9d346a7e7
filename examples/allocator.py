"""A small, correct allocator: every variable lives in a slot of its own.

splitcheck fuzz --allocator 'exec:python3 examples/allocator.py'
"""

import json
import sys
import traceback
from typing import Any

Json = dict[str, Any]
Move = tuple[str, str]  # to, from

UNSUPPORTED = ["limits", "ties", "early-defs", "late-uses"]


def home(var: int) -> str:
    """Slots are two apart, since a value may take two cells."""
    return f"S{2 * var}"


def sequence(parallel: dict[int, int], spare: int) -> list[tuple[int, int]]:
    """Orders the moves `to: from` so that none overwrites what another has yet to read."""
    pending = {to: source for to, source in parallel.items() if to != source}
    moves = []
    while pending:
        read = set(pending.values())
        ready = [to for to in pending if to not in read]
        if not ready:  # Only cycles are left. Saving one value opens one of them.
            saved = next(iter(pending))
            moves.append((spare, saved))
            pending = {to: spare if it == saved else it for to, it in pending.items()}
            ready = [saved]
        moves += [(to, pending.pop(to)) for to in ready]
    return moves


def place(
    operands: list[Any], registers: list[list[str]], taken: set[str]
) -> list[str]:
    """Finds locations for an instruction's defs, or for its uses."""
    chosen = {var: want for var, want, _ in operands if want.startswith("R")}
    taken = taken | {want for _, want, _ in operands}
    places = []
    for var, want, _ in operands:
        if want == "reg" and var not in chosen:
            chosen[var] = next(reg for reg in registers[var] if reg not in taken)
            taken.add(chosen[var])
        if want in ("any", "stack"):
            places.append(home(var))
        else:
            places.append(chosen[var] if want == "reg" else want)
    return places


def lower_copy(inst: Json, registers: list[list[str]]) -> list[Move]:
    """No slot can be moved to a slot, but between instructions all registers are free."""
    spare = len(registers)
    parallel = {to[0]: source[0] for to, source in zip(inst["defs"], inst["uses"])}
    moves = []
    for to, source in sequence(parallel, spare):
        through = registers[min(to, source)][0]
        moves += [(through, home(source)), (home(to), through)]
    return moves


def allocate(function: Json, machine: Json) -> Json:
    of_type = {ty: it["registers"] for it in machine["classes"] for ty in it["types"]}
    registers = [of_type[ty] for ty in function["types"]]
    locations: list[list[str]] = []
    edits: list[Json] = []

    def add(where: Json, moves: list[Move]) -> None:
        edits.extend({**where, "to": to, "from": it} for to, it in moves if to != it)

    for number, block in enumerate(function["blocks"]):
        first, end = block["insts"]
        for index in range(first, end):
            inst = function["insts"][index]
            if inst["op"] == "copy":
                locations.append([])
                add({"before": index}, lower_copy(inst, registers))
                continue
            defs = place(inst["defs"], registers, set(inst.get("clobbers", [])))
            uses = place(inst["uses"], registers, set())
            locations.append(defs + uses)
            loads = [(loc, home(use[0])) for use, loc in zip(inst["uses"], uses)]
            stores = [(home(it[0]), loc) for it, loc in zip(inst["defs"], defs)]
            add({"before": index}, loads)
            if index + 1 < end:
                add({"before": index + 1}, stores)
            else:
                for successor in range(len(block["successors"])):
                    add({"edge": [number, successor]}, stores)
    return {"id": function["id"], "locations": locations, "edits": edits}


def answer(function: Json, machine: Json) -> Json:
    """Says where an exception was raised, so that two crashes are told apart."""
    try:
        return allocate(function, machine)
    except (ArithmeticError, AssertionError, LookupError, StopIteration) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        site = f"{frame.filename}:{frame.lineno}"
        return {"id": function["id"], "crashed": repr(error), "site": site}


def main() -> None:
    sys.stdin.readline()
    print(json.dumps({"protocol": 1, "without": UNSUPPORTED}), flush=True)
    machine: Json = {}
    for line in sys.stdin:
        request = json.loads(line)
        machine = request.get("machine", machine)
        print(json.dumps(answer(request, machine)), flush=True)


if __name__ == "__main__":
    main()

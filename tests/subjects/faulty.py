"""The example allocator with bugs put into its text: faulty.py [BUG...]. `--list` names them."""

import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "allocator.py"
LOOP_OVER_INSTS = 'inst = function["insts"][index]\n'
INSIDE_THAT_LOOP = LOOP_OVER_INSTS + " " * 12

# What the example says, and what the bug makes of it.
BUGS = {
    "copies-in-order": ("sequence(parallel, spare):", "parallel.items():"),
    "spare-is-a-variable": ("spare = len(registers)", "spare = len(registers) - 1"),
    "homes-wrap": ('f"S{2 * var}"', 'f"S{2 * (var % 24)}"'),
    "clobbers-ignored": ('set(inst.get("clobbers", []))', "set()"),
    "fixed-not-reserved": ("taken | {want for _, want, _ in operands}", "set(taken)"),
    "stack-in-register": (
        "places.append(home(var))",
        'places.append(home(var) if want == "any" else registers[var][-1])',
    ),
    "three-loads": (
        'add({"before": index}, loads)',
        'add({"before": index}, loads[:3])',
    ),
    "update-not-stored": (
        'add({"before": index + 1}, stores)',
        'add({"before": index + 1}, [it for it in stores if it[::-1] not in loads or it[1] == "R0"])',
    ),
    "first-edge-only": (
        'range(len(block["successors"]))',
        'range(len(block["successors"][:1]))',
    ),
    "wide-switch-raises": (
        'first, end = block["insts"]',
        'first, end = block["insts"]; (0, 1, 2, 3)[len(block["successors"])]',
    ),
    "cold-block-raises": (
        "locations.append(defs + uses)",
        'locations.append(defs + uses); {False: 0}[block.get("cold", False)]',
    ),
    "self-loop-refused": (
        LOOP_OVER_INSTS,
        INSIDE_THAT_LOOP
        + 'if number in block["successors"]: return {"id": function["id"], "refused": "no"}\n',
    ),
    "two-results-refused": (
        LOOP_OVER_INSTS,
        INSIDE_THAT_LOOP
        + 'if inst["op"] == "mix" and inst["defs"][1:]: return {"id": function["id"], "refused": "no"}\n',
    ),
}


def main() -> None:
    if sys.argv[1:] == ["--list"]:
        print(*BUGS)
        return
    source = EXAMPLE.read_text()
    for right, wrong in (BUGS[name] for name in sys.argv[1:]):
        assert right in source, f"the example no longer says `{right}`"
        source = source.replace(right, wrong)
    code = compile(source, EXAMPLE.name, "exec")
    exec(code, {"__name__": "__main__"})  # noqa: S102


if __name__ == "__main__":
    main()

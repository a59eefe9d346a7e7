"""Runs allocated machine code on made-up values, to tell whether two versions of it behave alike.

It shares nothing with `verify`: it knows bytes and hashes, and never sees the code from before allocation.
"""

import random
import re
from functools import cache

Cell = tuple[str, int]
# None is a byte that nothing may rely on.
Bytes = tuple[int | None, ...]

REGISTER = re.compile(r"((?:[a-z-]+ )*)\$(?!noreg)([a-z]\w*)")
LEGACY = {
    name: (root, start, size)
    for root in ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"]
    for name, start, size in [
        ("r" + root, 0, 8),
        ("e" + root, 0, 4),
        (root, 0, 2),
        (root.removesuffix("x") + "l", 0, 1),
        (root.removesuffix("x") + "h", 1, 1),
    ]
}
# The start and the end of a numbered register's name, its bank and its size.
NUMBERED = {
    "x86_64": "r::g:8 r:d:g:4 r:w:g:2 r:b:g:1 xmm::v:16 ymm::v:32",
    "aarch64": "x::g:8 w::g:4 b::v:1 h::v:2 s::v:4 d::v:8 q::v:16",
    "riscv64": "x::g:8 f:_d:v:8 f:_f:v:4",
    "armv7a": "r::g:4 s::v:4 d::v:8 q::v:16",
}
CONSTANT_MEMORY = re.compile("invariant|from (constant-pool|got|jump-table)")
UNCHANGING = re.compile(r"[re]?sp|ssp|rip|[wx]zr")


@cache
def cells(target: str, name: str) -> tuple[Cell, ...]:
    if target == "x86_64" and name in LEGACY:
        root, start, size = LEGACY[name]
        return tuple((root, start + byte) for byte in range(size))
    name = {"lr": "x30", "fp": "x29"}.get(name, name) if target == "aarch64" else name
    for start_of_name, end, bank, text in (
        it.split(":") for it in NUMBERED[target].split()
    ):
        if found := re.fullmatch(rf"{start_of_name}(\d+){end}", name):
            number, size = int(found[1]), int(text)
            if (target, bank) == ("armv7a", "v"):
                return tuple((bank, number * size + byte) for byte in range(size))
            return tuple((f"{bank}{number}", byte) for byte in range(size))
    if "_" in name:
        return tuple(cell for part in name.split("_") for cell in cells(target, part))
    return ((name, 0),)


class Machine:
    def __init__(self, target: str, first_slot: int) -> None:
        self.target, self.first_slot = target, first_slot
        self.held: dict[Cell, int | None] = {}
        self.effects: list[tuple[str, Bytes]] = []

    def is_unchanging(self, name: str) -> bool:
        is_reserved = self.target == "riscv64" and name in ("x0", "x2")
        return is_reserved or UNCHANGING.fullmatch(name) is not None

    def read(self, name: str) -> Bytes:
        if self.is_unchanging(name):
            return (0,) * 8
        return tuple(self.held.get(cell) for cell in cells(self.target, name))

    def write(self, name: str, value: Bytes) -> None:
        own = cells(self.target, name)
        if self.target in ("x86_64", "aarch64") and len(own) == 4:
            self.held.update({(own[0][0], byte): 0 for byte in range(4, 8)})
        self.held.update(zip(own, value + (0,) * len(own)))

    def fill(self, names: list[str], seed: int | None) -> None:
        for position, name in enumerate(names):
            size = len(cells(self.target, name))
            self.write(name, made_up(seed, position, size))

    def run(self, line: str) -> None:
        text, _, access = line.partition(" :: ")
        mask = re.search(r"<regmask[^>]*>", text)
        text = text.replace(mask[0], "") if mask else text
        results, _, rest = text.rpartition(" = ")
        opcode = re.findall(r"\b[a-z0-9]*[A-Z]\w*", rest)[0]
        defs, uses = self.operands(results, rest)
        inputs = tuple(
            byte for it in uses for byte in self.read(it)[: used_bytes(opcode, it)]
        )
        slot = self.slot(text, access)
        if opcode in ("KILL", "IMPLICIT_DEF"):
            return self.fill(defs if opcode == "IMPLICIT_DEF" else [], None)
        if opcode in ("COPY", "SUBREG_TO_REG"):
            return self.write(defs[0], inputs or (None,) * 64)
        loaded = tuple(self.held.get(cell) for cell in slot if "load" in access)
        if slot and re.fullmatch(
            r"V?MOV(?![SZ]X)\w*(rm|mr)\w*|[A-Z]?(LD|ST)\w*|F?[LS][DW]", opcode
        ):
            if defs:
                return self.write(defs[0], loaded)
            return self.held.update(zip(slot, inputs))
        inputs += loaded
        words = re.sub(r"%stack\.\d+" if slot else "$^", "", REGISTER.sub("", rest))
        words = re.sub(r"[, ]+", " ", words).strip()
        is_effect = mask or ("store" in access and not slot) or not (defs or slot)
        if is_effect or "%bb." in text:
            self.effects.append((words, inputs))
        changes = mask or (access and not slot and not CONSTANT_MEMORY.search(access))
        seed = (
            None
            if None in inputs
            else hash((words, inputs, len(self.effects) if changes else 0))
        )
        if mask:
            kept = {
                cell
                for _, it in REGISTER.findall(mask[0])
                for cell in cells(self.target, it)
            }
            self.held = {
                cell: it
                for cell, it in self.held.items()
                if cell in kept or cell[0][0] == "%"
            }
        self.fill(defs, hash((words, len(self.effects))) if mask else seed)
        if "store" in access:
            self.held.update(zip(slot, made_up(seed, 0, len(slot))))
        return None

    def operands(self, results: str, rest: str) -> tuple[list[str], list[str]]:
        """Without the implicit ones that only keep an explicit one's register alive."""
        found = [("def " + flags, name) for flags, name in REGISTER.findall(results)]
        found += REGISTER.findall(rest)
        explicit = {
            cell
            for flags, it in found
            if "implicit" not in flags
            for cell in cells(self.target, it)
        }
        is_call = "implicit-def $sp" in rest or "CALL" in rest
        found = [
            (flags, name)
            for flags, name in found
            if "implicit" not in flags
            or is_call
            or explicit.isdisjoint(cells(self.target, name))
        ]
        defs = [name for flags, name in found if re.search(r"\bdef", flags)]
        return defs, [name for flags, name in found if "def" not in flags]

    def slot(self, text: str, access: str) -> list[Cell]:
        named, bits = (
            re.search(r"%stack\.(\d+)", text),
            re.search(r"\(s(\d+)\)", access),
        )
        if not named or not bits or int(named[1]) < self.first_slot:
            return []
        return [(named[0], byte) for byte in range(int(bits[1]) // 8)]


def made_up(seed: int | None, position: int, size: int) -> Bytes:
    return tuple(
        None if seed is None else hash((seed, position, byte)) for byte in range(size)
    )


def used_bytes(opcode: str, name: str) -> int | None:
    """x86 has one name for a scalar and for its vector."""
    scalar = re.search(r"S([SD])|CALL|RET", opcode) if name.startswith("xmm") else None
    return (4 if scalar[1] == "S" else 8) if scalar else None


Blocks = dict[int, list[str]]


def successors(block: list[str]) -> list[int]:
    lines = [line.split(";")[0] for line in block if line.startswith("successors:")]
    return [int(it) for line in lines for it in re.findall(r"%bb\.(\d+)", line)]


def path_through(blocks: Blocks, site: int, draw: random.Random) -> list[int]:
    edges = {number: successors(block) for number, block in blocks.items()}
    leading = {site}
    while (
        more := {it for it, to in edges.items() if not leading.isdisjoint(to)} - leading
    ):
        leading |= more
    path = [next(iter(blocks))]
    while path[-1] != site:
        path.append(draw.choice([it for it in edges[path[-1]] if it in leading]))
    for _ in range(60):
        path += draw.sample(edges[path[-1]], min(1, len(edges[path[-1]])))
    return path


def effects(
    target: str, first_slot: int, blocks: Blocks, path: list[int]
) -> list[tuple[str, Bytes]]:
    machine = Machine(target, first_slot)
    live_ins = [line for line in blocks[path[0]] if line.startswith("liveins:")]
    machine.fill([name for line in live_ins for _, name in REGISTER.findall(line)], 0)
    for line in (line for number in path for line in blocks[number]):
        if not line.startswith(("successors:", "liveins:")):
            machine.run(line)
    return machine.effects


def differs(
    target: str, first_slot: int, old: Blocks, new: Blocks, site: int, paths: int
) -> bool:
    """Whether a store, a call, a branch or a return gets other bytes, on some random path through `site`."""
    draw = random.Random(0)
    for _ in range(paths):
        path = path_through(old, site, draw)
        expected, found = (effects(target, first_slot, it, path) for it in (old, new))
        if [words for words, _ in expected] != [words for words, _ in found]:
            return True
        pairs = (
            pair
            for one, other in zip(expected, found)
            for pair in zip(one[1], other[1])
        )
        if any(one is not None and one != other for one, other in pairs):
            return True
    return False

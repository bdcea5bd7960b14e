"""Strings as arrays of bits."""

from integration.differential.rule import Command, Rule
from integration.harness.client import Client


def _cannot_grow_and_fail(reference: Client, command: Command) -> bool:
    """Redis does not announce that change; mayfly does."""
    if b"FAIL" not in map(bytes.upper, command):
        return True
    return bool(reference("TYPE", command[1]) == "string" and reference("STRLEN", command[1]) >= 32)


_GET = "GET bit_type bit_offset"
_WRITE = "[OVERFLOW (WRAP | SAT | FAIL)] (SET | INCRBY) bit_type bit_offset integer"

RULES = [
    Rule("BITCOUNT string [index index [BYTE | BIT]]"),
    Rule("BITCOUNT string index index (BYTE | BIT)"),
    Rule(f"BITFIELD string ({_GET} | {_WRITE})", when=_cannot_grow_and_fail),
    Rule(f"BITFIELD string {{{_GET} | {_WRITE}}}", when=_cannot_grow_and_fail),
    Rule(f"BITFIELD_RO string {_GET} [{_GET} | {_WRITE}]"),
    Rule("BITOP (AND | OR | XOR | NOT) string {string}"),
    Rule("BITPOS string bit [index [index]]"),
    Rule("BITPOS string bit index index (BYTE | BIT)"),
    Rule("GETBIT string offset"),
    Rule("SETBIT string offset bit"),
    Rule("SETBIT string 255 bit"),
]

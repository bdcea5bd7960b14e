"""Strings as arrays of bits."""

from integration.differential.rule import Rule

_GET = "GET bit_type bit_offset"
_WRITE = "[OVERFLOW (WRAP | SAT | FAIL)] (SET | INCRBY) bit_type bit_offset integer"

RULES = [
    Rule("BITCOUNT string [index index [BYTE | BIT]]"),
    Rule("BITCOUNT string index index (BYTE | BIT)"),
    Rule(f"BITFIELD string ({_GET} | {_WRITE})"),
    Rule(f"BITFIELD string {{{_GET} | {_WRITE}}}"),
    Rule(f"BITFIELD_RO string {_GET} [{_GET} | {_WRITE}]"),
    Rule("BITOP (AND | OR | XOR | NOT) string {string}"),
    Rule("BITPOS string bit [index [index]]"),
    Rule("BITPOS string bit index index (BYTE | BIT)"),
    Rule("GETBIT string offset"),
    Rule("SETBIT string offset bit"),
]

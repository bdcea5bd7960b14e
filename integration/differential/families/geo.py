"""Geospatial indexes. Replies are compared whole, with the order of those that are unsorted."""

from integration.differential.rule import Rule

_INDEX = "(PLACES | PLACES | PLACES | PLACES | PLACES | PLACES | NOWHERE | string)"
_POINT = "longitude latitude"
_CHOICE = "[COUNT count [ANY]] [ASC | DESC]"
_DETAILS = "[WITHDIST] [WITHHASH] [WITHCOORD]"
_STORE = "(STORE FOUND | STOREDIST DISTANCES | STORE zset [WITHDIST | | ])"
_AREA = (
    f"(FROMMEMBER place | FROMLONLAT {_POINT}) (BYRADIUS length unit | BYBOX length length unit)"
)
_FILL = Rule(f"GEOADD PLACES {{{_POINT} place {_POINT} place {_POINT} place}}")

RULES = [
    *[_FILL] * 3,
    Rule(f"GEOADD ({_INDEX} | zset) [NX | XX] [XX | CH | CH] {{{_POINT} place}}"),
    Rule(f"GEODIST {_INDEX} place place [unit]"),
    Rule(f"GEOHASH {_INDEX} [{{place}}] {{place}}"),
    Rule(f"GEOPOS {_INDEX} [{{place}}] {{place}}"),
    Rule(f"GEORADIUS {_INDEX} {_POINT} length unit {_CHOICE} ({_DETAILS} | {_STORE})"),
    Rule(f"GEORADIUS_RO {_INDEX} {_POINT} length unit {_CHOICE} {_DETAILS} [STORE FOUND | | ]"),
    Rule(f"GEORADIUSBYMEMBER {_INDEX} place length unit {_CHOICE} ({_DETAILS} | {_STORE})"),
    Rule(f"GEORADIUSBYMEMBER_RO {_INDEX} place length unit {_CHOICE} {_DETAILS}"),
    *[Rule(f"GEOSEARCH {_INDEX} {_AREA} {_CHOICE} {_DETAILS} [ANY | {_AREA} | | | ]")] * 2,
    Rule(f"GEOSEARCHSTORE (FOUND | zset) {_INDEX} {_AREA} {_CHOICE} [STOREDIST]"),
]

_CORNER = "corner_x corner_y"
_POLYGON = f"BYPOLYGON (3 {_CORNER} {_CORNER} {_CORNER} | #{{{_CORNER}}})"

VALKEY_RULES = [
    _FILL,
    Rule(f"GEOSEARCH PLACES {_POLYGON} [DESC] [WITHDIST] [WITHHASH]"),
    Rule(f"GEOSEARCHSTORE FOUND PLACES {_POLYGON} [STOREDIST]"),
]

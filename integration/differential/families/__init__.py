"""One module for each family of commands. Each has a list, RULES."""

import importlib
import pkgutil

from integration.differential.rule import Rule

FAMILIES: dict[str, list[Rule]] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").RULES
    for module in pkgutil.iter_modules(__path__)
}

# Mixed into every family's rounds, so that there are keys of each type to work on.
STOCK = [
    Rule("SET string value [PXAT future_milliseconds]"),
    Rule("HSET hash {member member}"),
    Rule("RPUSH list {member}"),
    Rule("SADD set ({member} | {numeral})"),
    Rule("ZADD zset {score member}"),
    Rule("XADD stream new_id A value"),
    Rule("PEXPIREAT key unix_milliseconds"),
]

"""The base of every table of settings, and the checks that turn raw values into one."""

import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from azero.errors import InputError, suggestion

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 200


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of settings. Each package declares those that it reads, with their ranges."""


Table = TypeVar("Table", bound=Settings)


def convert(values: Mapping[str, Any], kind: type[Table], prefix: str = "") -> Table:
    """Check raw values against a table of settings. A mistake is refused by its dotted name."""
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    for key in values:
        if key not in fields:
            hint = suggestion(prefix + key, types_of(kind, prefix))
            raise InputError(f"Unknown setting '{prefix}{key}'. {hint}")
    for field in fields.values():
        if field.required and field.name not in values:
            raise InputError(f"The setting '{prefix}{field.name}' is missing.")
    return kind(**{k: convert_one(v, fields[k].type, prefix + k) for k, v in values.items()})


def convert_one(value: Any, kind: Any, key: str) -> Any:
    if _is_table(kind) and isinstance(value, Mapping):
        return convert(value, kind, f"{key}.")
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        choices = getattr(msgspec.inspect.type_info(kind), "values", None)
        reason = suggestion(str(value), choices) if choices else f"{error}."
        raise InputError(f"'{key}' cannot be {_BRIEF.repr(value)}. {reason}") from None


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested tables, so that a key reads `search.sims`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix + key
        flat |= dotted(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `dotted`, for tables that are one deep."""
    tables: dict[str, Any] = {}
    for key, value in values.items():
        table, _, name = key.rpartition(".")
        place = tables.setdefault(table, {}) if table else tables
        place[name] = value
    return tables


def _is_table(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Settings)


def types_of(kind: type[Settings], prefix: str = "") -> dict[str, Any]:
    """Return the type of each setting, by its dotted key."""
    types = dict[str, Any]()
    for field in msgspec.structs.fields(kind):
        key = prefix + field.name
        types |= types_of(field.type, f"{key}.") if _is_table(field.type) else {key: field.type}
    return types

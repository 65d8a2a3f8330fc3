"""Frozen settings: declaring valid values, changing them by dotted name, and storing them.

A job's settings are a dataclass of stages, each a dataclass of plain values. A saved file that
lacks a setting gets the field's default, so a new setting must default to the behaviour that
came before it. Presets choose other values.
"""

import dataclasses
import difflib
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_type_hints

from sceneparts.errors import SettingsError

Settings = TypeVar("Settings")

_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(
    default: Any, about: str, *, least: float = 0, most: float = math.inf, choices: tuple[str, ...] = ()
) -> Any:
    """Declare a stage's field with its meaning and valid values. Bounds are inclusive."""
    return dataclasses.field(
        default=default, metadata={"about": about, "least": least, "most": most, "choices": choices}
    )


def preset_named(presets: Mapping[str, Settings], name: str) -> Settings:
    if not isinstance(name, str) or name not in presets:
        raise SettingsError(f"There is no preset {name!r}; choose from {', '.join(presets)}.")
    return presets[name]


def override(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Copy `settings` with `{"stage.name": value}` applied. Values may be text, as typed."""
    return _changed(settings, checked_changes(settings, changes))


def checked_changes(settings: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(changes, Mapping):
        raise SettingsError("Settings must be a dict such as {'stage.name': value}.")
    known, values = {name: (stage, field) for name, stage, field in fields(settings)}, {}
    for name, value in changes.items():
        if name not in known:
            raise SettingsError(f"There is no setting {name!r}; {_suggestion(str(name), list(known))}")
        stage, field = known[name]
        values[name] = _checked(name, value, get_type_hints(type(stage))[field.name], field.metadata)
    return values


def flatten(settings: Any) -> dict[str, Any]:
    """Every value by dotted name, as stored. `override(Settings(), stored)` reads them back."""
    return {name: getattr(stage, field.name) for name, stage, field in fields(settings)}


def fields(group: Any, stage: str = "") -> Iterator[tuple[str, Any, dataclasses.Field[Any]]]:
    """The dotted name, stage and declaration of each setting. Groups of stages add nothing to a name."""
    for field in dataclasses.fields(group):
        if dataclasses.is_dataclass(value := getattr(group, field.name)):
            yield from fields(value, field.name)
        else:
            yield f"{stage}.{field.name}", group, field


def _changed(group: Any, values: Mapping[str, Any], stage: str = "") -> Any:
    return type(group)(
        **{
            name: _changed(old, values, name)
            if dataclasses.is_dataclass(old)
            else values.get(f"{stage}.{name}", old)
            for name, old in vars(group).items()
        }
    )


def _suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}."


def _checked(name: str, given: Any, kind: type, valid: Mapping[str, Any]) -> Any:
    try:
        value = _converted(given, kind)
    except (KeyError, ValueError, OverflowError):
        raise SettingsError(f"Setting {name} must be {_KIND_NAMES[kind]}, not {given!r}.") from None
    if valid["choices"] and value not in valid["choices"]:
        raise SettingsError(f"Setting {name} must be one of {', '.join(valid['choices'])}, not {given!r}.")
    if kind in (int, float) and not valid["least"] <= value <= valid["most"]:
        most = f" and at most {valid['most']:,}" if valid["most"] < math.inf else ""
        raise SettingsError(f"Setting {name} must be at least {valid['least']:,}{most}, not {given!r}.")
    return value


def _converted(value: Any, kind: type) -> Any:
    if kind is bool:
        return _TRUTH[str(value).strip().lower()]
    if kind is str and isinstance(value, str):
        return value.strip()
    if kind is not str and isinstance(value, str | numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and kind(number) == number:
            return kind(number)
    raise ValueError(value)

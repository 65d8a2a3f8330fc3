"""Users' names and labels as text: to show, to print as JSON, and to compare."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

_NAMES_IN_A_MESSAGE = 5

# Control characters, line separators, direction overrides, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def name_some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_IN_A_MESSAGE} more" if len(names) > _NAMES_IN_A_MESSAGE else ""
    return ", ".join(names[:_NAMES_IN_A_MESSAGE]) + more


def folded(name: str) -> str:
    """A name without its letter case or its way of composing accents, which file systems disagree on."""
    return unicodedata.normalize("NFC", name).casefold()


def label_key(label: str) -> str:
    """The same for the ways in which people type one class's name."""
    return folded(unicodedata.normalize("NFKC", label)).rstrip(".")


def as_json(document: Any, indent: int | None = None) -> str:
    """ASCII, which can also hold a name that is not UTF-8. A label that JSON has no place for is text."""
    return json.dumps(_with_json_keys(document), indent=indent, allow_nan=False, default=str)


def _with_json_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key if isinstance(key, str | int | float) else str(key): _with_json_keys(item)
        for key, item in value.items()
    }

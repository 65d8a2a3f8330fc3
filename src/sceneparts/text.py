"""Users' names as text that any terminal or page can show."""

import re
from collections.abc import Sequence

_NAMES_IN_A_MESSAGE = 5

# Control characters, line separators, direction overrides, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def name_some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_IN_A_MESSAGE} more" if len(names) > _NAMES_IN_A_MESSAGE else ""
    return ", ".join(names[:_NAMES_IN_A_MESSAGE]) + more

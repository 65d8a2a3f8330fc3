"""How pages and figures write names and numbers."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from sceneparts.images.positions import Position


@dataclass(frozen=True)
class Headline:
    """An answer in a few `words`, and a sentence of `detail`. A tally of answers counts their `gist`."""

    words: str
    tone: Literal["found", "doubt", "none"]
    detail: str = ""
    gist: str = ""

    @property
    def outcome(self) -> str:
        return self.gist or self.words


def short_name(name: str) -> str:
    """A file's name and that of its folder."""
    path = PurePath(name)
    return str(PurePath(path.parent.name, path.name)) if path.name else name


def file_name(name: str) -> str:
    return PurePath(name).name or name


def folder_name(name: str) -> str:
    return PurePath(name).parent.name


def frame_title(name: str, time: float | None) -> str:
    return file_name(name) + ("" if time is None else f" at {clock(time)}")


def sentence(label: object) -> str:
    """A class's name as the start of a sentence."""
    text = str(label)
    return text[:1].upper() + text[1:]


def chance(probability: float) -> str:
    """In whole percents, and never as certainty."""
    return "<1%" if probability < 0.005 else f"{min(round(100 * probability), 99)}%"


def distance(metres: float) -> str:
    if metres < 999.5:
        return f"{metres:.1f} m" if metres < 9.95 else f"{metres:.0f} m"
    return f"{metres / 1000:,.{int(metres < 99_950)}f} km"


def percent(rate: float | None) -> str:
    return "–" if rate is None else f"{100 * rate:.1f}%"


def signed(value: float) -> str:
    return f"{value:+.3f}".replace("-", "−")


def score(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def place(position: Position) -> str:
    x, y = position.xy
    return f"{y:.5f}°, {x:.5f}°" if position.geographic else f"{x:.1f} m east, {y:.1f} m north"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def verdict(same_place: bool | None) -> str:
    return {True: "same place", False: "not confirmed", None: "not verified"}[same_place]

"""How pages and figures write names and numbers."""

from pathlib import PurePath

from sceneparts.images.positions import Position


def short_name(name: str) -> str:
    """A file's name and that of its folder."""
    path = PurePath(name)
    return str(PurePath(path.parent.name, path.name)) if path.name else name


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

"""Comparing an index with the files as they are now: what stays, moves, is redone, or has gone."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images.spelling import absolute
from sceneparts.images.video import is_video
from sceneparts.retrieve.store.sources import RealNames, Source, file_state, relative_to
from sceneparts.runtime.execution import Run


@dataclass
class Plan:
    """`moves` pairs a stored source with the file that holds its content; `todo` is to be described."""

    unchanged: dict[Path, Source] = field(default_factory=dict)
    moves: list[tuple[Source, Source]] = field(default_factory=list)
    todo: dict[Path, Source | None] = field(default_factory=dict)
    """Each file with the source that it had, if any."""
    unclaimed: dict[Source, str] = field(default_factory=dict)
    """Each source that no listed file holds, with where it belongs."""
    where: dict[int, str] = field(default_factory=dict)


def plan_changes(
    files: Sequence[Path], stored: Sequence[Source], home: Path, fps: float | None, run: Run
) -> Plan:
    """Only files whose stamp has changed and whose size matches a stored one are read here."""
    plan, listed = Plan(), {absolute(path): path for path in files}
    plan.where = where = _whereabouts([source for source in stored if source.is_file], listed, home)
    free = {source.id: source for source in stored if source.is_file}
    # Where two belong at one name, the one that has it already comes last.
    at = {where[s.id]: s for s in sorted(free.values(), key=lambda source: source.name == where[source.id])}
    sizes = {source.size for source in free.values()}

    suspects, holders = [], {}
    for name, path in listed.items():
        old, state = at.get(name), file_state(path)
        if old and (old.name, old.relative, old.size, old.stamp) == (name, relative_to(name, home), *state):
            holders[name] = free.pop(old.id)
        elif state[0] in sizes:
            suspects.append(path)

    hashed = [new for new in run.stream(lambda path: _hashed(path, home), suspects, "Checking") if new]
    for new in hashed:  # Files that stayed come first, so that a copy never takes its original's entry.
        if (old := at.get(new.name or "")) and old.digest == new.digest:
            holders[new.name or ""] = free.pop(old.id)
            plan.moves.append((old, new))
    by_digest = defaultdict(list)
    for source in reversed(free.values()):
        by_digest[source.digest].append(source)
    for new in hashed:
        name, twins = new.name or "", by_digest[new.digest]
        left = (
            old
            for old in reversed(twins)
            if where[old.id] in listed or _has_left(old, where[old.id], name, home)
        )
        if name not in holders and (old := next(left, None)):
            twins.remove(old)
            holders[name] = free.pop(old.id)
            plan.moves.append((old, new))

    for name, path in listed.items():
        old = holders.get(name)
        if old and old.complete and (fps is None or not is_video(path) or old.fps == fps):
            plan.unchanged[path] = old
        elif old or not (edited := at.get(name)) or edited.id not in free:
            plan.todo[path] = old
        else:
            # Its entry is replaced by name once the edit has been described, so it must have that name.
            plan.todo[path] = free.pop(edited.id)
            if edited.name != name:
                plan.moves.append((edited, source_at(edited, name, home)))
    plan.unclaimed = {source: where[source.id] for source in free.values()}
    return plan


def source_at(source: Source, name: str, home: Path) -> Source:
    """A source under a name at which its content does not lie."""
    return replace(source, name=name, relative=relative_to(name, home), stamp="")


def _whereabouts(sources: Sequence[Source], listed: Collection[str], home: Path) -> dict[int, str]:
    """By id, where each file belongs now, spelt as in `listed` if a link leads there.

    One that is neither at its old name nor beside the moved index goes with the majority of those that
    moved alike: they are found there if the folder is theirs, and differ if it is a stranger's.
    """
    where, votes, lost = {}, Counter[tuple[str, str]](), []
    for source in sources:
        where[source.id], (moved, *former) = source.location(home), source.places(home)
        if former and where[source.id] == moved:
            votes[_shift(former[0], moved)] += 1
        elif former and not os.path.lexists(former[0]):
            votes[_shift(former[0], moved)] -= os.path.lexists(moved)
            lost.append((source.id, former[0], moved))
    where |= {source_id: moved for source_id, former, moved in lost if votes[_shift(former, moved)] > 0}
    real = RealNames()
    spelt = {real(name): name for name in listed} if set(where.values()) - set(listed) else {}
    return {i: at if at in listed else spelt.get(real(at), at) for i, at in where.items()}


def _shift(former: str, moved: str) -> tuple[str, str]:
    """The two paths without the ending that they share."""
    while (before := os.path.split(former))[1] == (after := os.path.split(moved))[1] != "":
        former, moved = before[0], after[0]
    return former, moved


def looks_unplugged(name: str) -> bool:
    """Whether a missing file's nearest remaining folder is empty or a dead link, as a drive's place is."""
    nearest = next(folder for folder in Path(name).parents if os.path.lexists(folder))
    try:
        with os.scandir(nearest) as listing:
            return next(listing, None) is None
    except OSError:
        return nearest.is_symlink()


def _hashed(path: Path, home: Path) -> Source | None:
    with suppress(UnreadablePhotoError):  # Describing it will report it.
        return Source.of_file(path, home)
    return None


def _has_left(source: Source, location: str, name: str, home: Path) -> bool:
    """Whether the file at `name` is the source itself, moved or under another name, and not a copy."""
    if os.path.realpath(location) == os.path.realpath(name):
        return True
    if file_state(Path(location)) == (source.size, source.stamp):
        return False
    there = _hashed(Path(location), home)
    return there is None or there.digest != source.digest


def is_gone(name: str) -> bool:
    """Any failure but plain absence proves nothing, and a dead link's photo is only offline."""
    try:
        os.lstat(name)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False

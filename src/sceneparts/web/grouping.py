"""An index's places or duplicates, worked out once for the API and the pages."""

from dataclasses import dataclass, replace

from sceneparts.retrieve.groups.grouping import Group
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.runtime.execution import Run
from sceneparts.web.searching import ScopeRequest
from sceneparts.web.tasks import Tasks


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    warnings: list[str]


async def grouping(tasks: Tasks, scope: ScopeRequest, duplicates: bool) -> Grouping:
    def work(run: Run) -> Grouping:
        warnings: list[str] = []
        with PlaceIndex(
            scope.catalogue.index.path, run=replace(run, warn=warnings.append), create=False
        ) as index:
            return Grouping(index.groups(duplicates, **scope.folders()), warnings)

    return await tasks.shared(
        ("groups", scope.catalogue.version, duplicates, scope.inside, scope.outside), work
    )

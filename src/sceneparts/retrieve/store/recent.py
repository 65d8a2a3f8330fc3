"""The local codes that were read last. Queries from one area, or along a route, share most candidates."""

from collections import OrderedDict
from collections.abc import Sequence

from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.retrieve.store.rows import Rows

_MOST_CODES = 2_000_000  # 22 MB, or about 1,300 photos.


class RecentCodes:
    """An entry's codes never change, and its id is never used again."""

    def __init__(self, database: Rows) -> None:
        self._database, self._held, self._count = database, OrderedDict[int, LocalCodes](), 0

    def of(self, entry_ids: Sequence[int]) -> dict[int, LocalCodes]:
        """As `Rows.codes`."""
        held = self._held
        with self._database.reading():  # Its lock serves for this too.
            for entry_id, local in self._database.codes(i for i in entry_ids if i not in held).items():
                held[entry_id] = local
                self._count += len(local.codes) + 1
            found = {i: held[i] for i in entry_ids if i in held}
            for entry_id in found:
                held.move_to_end(entry_id)
            while self._count > _MOST_CODES:
                self._count -= len(held.popitem(last=False)[1].codes) + 1
        return found

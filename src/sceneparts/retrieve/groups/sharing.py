"""The parts that two photos of a group share, from the index alone."""

import numpy as np

from sceneparts.geometry import to_pixels
from sceneparts.images.turning import box_turned_back
from sceneparts.matching.copies.views import VIEWS, view_matrix
from sceneparts.matching.verify.correspondences import QueryCodes
from sceneparts.matching.verify.evidence import AT_CHANCE, CLAIMED
from sceneparts.matching.verify.parts import matching_parts
from sceneparts.matching.verify.verification import compare_roughly
from sceneparts.retrieve.describe import WHOLE
from sceneparts.retrieve.ranking import EntryRanker
from sceneparts.retrieve.results import PartPair
from sceneparts.retrieve.store.sources import Entry


def shared_parts(searcher: EntryRanker, first: Entry, second: Entry) -> list[PartPair]:
    """Strongest first, with `query_box` in the first photo. One may be turned or mirrored."""
    stored, describer = searcher.store.codes([first.id, second.id]), searcher.describer
    if not {first.id, second.id} <= stored.keys():
        return []
    decoder, found = describer.decoder, []
    for view in range(VIEWS if decoder else 1):
        codes = decoder.in_view(stored[first.id], view) if decoder else stored[first.id]
        query = QueryCodes(codes, describer.settings.verification.spacing, WHOLE)
        found.append(compare_roughly(query, {0: stored[second.id]})[0])
        if found[0].confidence >= CLAIMED:
            break
    view = int(np.argmax([evidence.strength for evidence in found]))
    back = np.linalg.inv(view_matrix(view))
    parts = matching_parts(found[view], WHOLE[None]) if found[view].confidence >= AT_CHANCE else []
    return [
        PartPair(
            to_pixels(box_turned_back(ours, back), first.size).tolist(),
            to_pixels(theirs, second.size).tolist(),
            share,
        )
        for ours, theirs, share in parts
    ]

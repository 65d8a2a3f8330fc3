"""Writing an index's global descriptors for other tools."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.retrieve.frame_names import frame_name
from sceneparts.retrieve.hloc_file import Size, check_hloc_names, is_own_hloc, stored_size, write_hloc
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.names import names_from_root
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.storage.reading import open_file
from sceneparts.storage.writing import check_replaceable, replacing
from sceneparts.text import name_some

_KIND = "an earlier export with nothing else in it"


def export_descriptors(
    index: PlaceIndex, path: str | os.PathLike[str], root: str | os.PathLike[str] | None = None
) -> int:
    """Write one unit vector for each entry to `.npz`, or to `.h5` in hloc's layout. Returns their number.

    Files are named from `root` (by default their common folder), and a frame as `clip.mp4#t=1.5`.
    """
    file = Path(path)
    if (suffix := file.suffix.lower()) not in (".npz", ".h5", ".hdf5"):
        raise InputError(f"Cannot tell what to write to {file}; end its name with .npz or .h5.")
    searcher = index.searcher
    with index.store.reading():
        entries, snapshot = list(index.entries()), searcher.summaries.current()
    if not entries:
        raise InputError(f"{index.path} holds no photos; index some first.")
    rooted = names_from_root(
        [entry.image for entry in entries if entry.is_file], Path(root) if root else None
    )
    names = [frame_name(rooted.get(e.image, e.image), e.time) for e in entries]
    as_vectors, rows = searcher.describer.ranker.vectors, [row for block in snapshot.blocks for row in block]
    if suffix == ".npz":
        check_replaceable(file, _KIND, _is_own_npz)
        write = partial(_write_npz, entries=entries)
    else:
        check_hloc_names(names, file)
        check_replaceable(file, _KIND, partial(is_own_hloc, as_vectors(rows[0][None]).shape[1]))
        write = partial(write_hloc, sizes=_stored_sizes(entries, index.run))
    with replacing(file) as scratch:
        write(
            scratch, names, vectors=(as_vectors(row[None])[0] for row in index.run.track(rows, "Exporting"))
        )
    return len(entries)


def _write_npz(
    path: Path, names: Sequence[str], entries: Sequence[Entry], vectors: Iterator[np.ndarray]
) -> None:
    """Stream the descriptors, which as floats are up to 32 times the size of the index's own."""
    with path.open("wb") as file:
        np.savez(file, names=np.array(names), ids=np.array([entry.id for entry in entries]))
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("descriptors.npy", "w", force_zip64=True) as member,
    ):
        for number, vector in enumerate(vectors):
            if number == 0:
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(entries), len(vector))}
                np.lib.format.write_array_header_1_0(member, header)
            member.write(vector.astype("<f4").tobytes())


def _is_own_npz(path: Path) -> bool:
    try:
        with open_file(path) as file, zipfile.ZipFile(file) as archive:
            return set(archive.namelist()) == {"names.npy", "ids.npy", "descriptors.npy"}
    except zipfile.BadZipFile:
        return False


def _stored_sizes(entries: Sequence[Entry], run: Run) -> list[Size | None]:
    sizes = run.map(stored_size, entries, "Reading sizes")
    if unknown := [entry.image for entry, size in zip(entries, sizes, strict=True) if size is None]:
        run.warn(
            f"Photos that are out of reach or have changed get no image_size: {name_some(unknown)}; "
            "connect their drive or index them again, then export again."
        )
    return sizes

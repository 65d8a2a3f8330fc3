"""Writing an index's global descriptors for other tools."""

import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from sceneparts.errors import InputError
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.names import check_utf8, names_from_root
from sceneparts.retrieve.store.sources import Entry
from sceneparts.storage import replacing


def export_descriptors(
    index: PlaceIndex, path: str | os.PathLike[str], root: str | os.PathLike[str] | None = None
) -> int:
    """Write one unit vector for each entry to `.npz`, or to `.h5` in hloc's layout. Returns their number.

    Files are named from `root` (by default their common folder), and a frame as `clip.mp4#t=1.5`.
    """
    file = Path(path)
    writer = {".npz": _write_npz, ".h5": _write_hloc, ".hdf5": _write_hloc}.get(file.suffix.lower())
    if writer is None:
        raise InputError(f"Cannot tell what to write to {file}; end its name with .npz or .h5.")
    searcher = index.searcher
    with index.store.reading():
        entries, snapshot = list(index.entries()), searcher.summaries.current()
    if not entries:
        raise InputError(f"{index.path} holds no photos; index some first.")
    rooted = names_from_root(
        [entry.image for entry in entries if entry.is_file], Path(root) if root else None
    )
    names = [rooted.get(e.image, e.image) + ("" if e.time is None else f"#t={e.time}") for e in entries]
    if writer is _write_hloc:
        _check_hloc_names(names, file)
    vectors = (searcher.describer.ranker.vectors(row[None])[0] for block in snapshot.blocks for row in block)
    with replacing(file) as scratch:
        writer(scratch, names, entries, index.run.track(vectors, "Exporting", len(entries)))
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


def _write_hloc(
    path: Path, names: Sequence[str], entries: Sequence[Entry], vectors: Iterator[np.ndarray]
) -> None:
    try:
        import h5py
    except ImportError:
        raise InputError("Writing HDF5 needs h5py; install the hdf5 extra, or write .npz.") from None
    with h5py.File(path, "w") as file:
        for name, entry, vector in zip(names, entries, vectors, strict=True):
            group = file.create_group(name)
            group["global_descriptor"], group["image_size"] = vector.astype(np.float16), entry.size


def _check_hloc_names(names: Sequence[str], file: Path) -> None:
    """A name is a path of HDF5 groups, so it must be a plain one, and neither repeat nor hold another."""
    taken = {str(folder) for name in names for folder in PurePosixPath(name).parents}
    for name in names:
        check_utf8(name, file)
        if name in taken or "\0" in name or {"", "."} & set(name.split("/")):
            raise InputError(
                f"{file} cannot hold the name {name!r} as a group of its own; write .npz instead."
            )
        taken.add(name)

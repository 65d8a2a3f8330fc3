"""What the library raises. Each message is one sentence that names the cause and the remedy."""


class ScenepartsError(Exception):
    """The base of every error that a user can put right."""


class SettingsError(ScenepartsError, ValueError):
    """An unknown preset or setting, or a value out of range."""


class InputError(ScenepartsError, ValueError):
    """Folders, labels, tables or arguments that cannot be used."""


class UnusablePhotoError(InputError):
    """A fault of one photo. A run over many photos names it and goes on."""


class UnreadablePhotoError(UnusablePhotoError):
    """A photo that cannot be decoded."""


class NoPositionError(UnusablePhotoError):
    """A query that needs a position and has none."""


class BoxOutsidePhotoError(UnusablePhotoError):
    """A query that has no pixel in the box to search for."""


class NothingReadableError(InputError):
    """Every photo of a run was unreadable."""

    def __init__(
        self, message: str = "None of the photos can be read; check the paths and the files."
    ) -> None:
        super().__init__(message)


class StorageError(ScenepartsError):
    """A model, index or other file that cannot be read or written."""


class ClusterError(ScenepartsError):
    """A Dask cluster that cannot be reached, or cannot do the work."""


class ScenepartsWarning(UserWarning):
    """Something that a run skipped or adjusted before going on."""

"""What the scikit-learn estimators share."""

import numbers
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from sceneparts.cache import Cache
from sceneparts.errors import SettingsError
from sceneparts.execution import Progress, Run


class ImageEstimator(BaseEstimator):
    """Takes lists of paths, PIL images or arrays where scikit-learn takes a matrix."""

    def __init__(
        self,
        preset: str = "default",
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        *,
        encoding: str | None = None,
        device: str = "auto",
        scheduler: str | None = None,
        progress: Progress | None = None,
        cache: str | Path | None = None,
    ) -> None:
        """`settings` changes the preset by dotted name, and `encoding` is short for `stack.encoding`.

        `device` is where the deep preset's backbone runs: auto, cpu, cuda, cuda:N or mps.
        `scheduler` is the address of a Dask cluster to fit on.
        `progress` is called with a stage, the items done and their total. `cache` is a folder in which
        finished stages are kept for later fits.
        """
        self.preset = preset
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.encoding = encoding
        self.device = device
        self.scheduler = scheduler
        self.progress = progress
        self.cache = cache

    def _run(self) -> Run:
        return Run(
            self.n_jobs,
            self.progress,
            cache=Cache(Path(self.cache) if self.cache else None),
            device=self.device,
            scheduler=self.scheduler,
        )

    def _seed(self) -> int:
        try:
            state = check_random_state(self.random_state)
        except ValueError:
            raise SettingsError(
                f"random_state cannot be {self.random_state!r}; give 0 to 2**32 - 1."
            ) from None
        return int(
            self.random_state if isinstance(self.random_state, numbers.Integral) else state.randint(2**31)
        )

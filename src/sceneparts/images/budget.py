"""A limit on the pixels that a process's threads decode at once, since most formats are decoded whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sceneparts.images.opening import MAX_PIXELS

_ORDINARY_PIXELS = 25_000_000  # A camera's photos never wait, so that they use every core.


class PixelBudget:
    def __init__(self, total: int, ordinary: int) -> None:
        self._total, self._ordinary = total, ordinary
        self.reset()

    def reset(self) -> None:
        self._free, self._queue, self._released = self._total, threading.Lock(), threading.Condition()

    @contextmanager
    def holding(self, pixels: int) -> Iterator[None]:
        """Wait for room. A photo that needs more than there is gets all of it."""
        if pixels <= self._ordinary:
            yield
            return
        pixels = min(pixels, self._total)
        with self._queue, self._released:  # One waits at a time, or smaller ones could starve it.
            self._released.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._released:
                self._free += pixels
                self._released.notify()


decoding_budget = PixelBudget(MAX_PIXELS, _ORDINARY_PIXELS)
"""About a gigabyte, at four bytes a pixel."""

if hasattr(os, "register_at_fork"):  # A child lacks the threads that would give their pixels back.
    os.register_at_fork(after_in_child=decoding_budget.reset)

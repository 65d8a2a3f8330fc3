"""What `--report` writes for each command. It loads Matplotlib, so commands import it only when asked."""

from collections.abc import Callable, Sequence
from pathlib import Path

from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.model import Answer
from sceneparts.cli.output import say
from sceneparts.cli.progress import reporting
from sceneparts.images import Photo
from sceneparts.parts.bank import PartBank
from sceneparts.report import sections, write_page
from sceneparts.report.canvas import Box
from sceneparts.report.page import Section
from sceneparts.report.part_views import Found
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import SearchResult
from sceneparts.runtime.execution import Run


def parts(path: Path, model: Path, bank: PartBank, found: Sequence[Found], jobs: int) -> None:
    def make(run: Run) -> list[Section]:
        readable = next((photo for photo, outcome in found if not isinstance(outcome, Exception)), None)
        fired = [sections.firing(bank, found, run)] if found else []
        return [sections.seeding(bank, readable), *fired, sections.parts(bank, run)]

    _write(path, model, jobs, make)


def answers(path: Path, model: Path, answered: Sequence[tuple[Photo, Answer]], jobs: int) -> None:
    _write(path, model, jobs, lambda run: [sections.answers(answered, run)])


def evaluation(path: Path, model: Path, measured: Evaluation, jobs: int) -> None:
    _write(path, model, jobs, lambda run: [sections.evaluation(measured, run)])


def searches(path: Path, index: Path, results: Sequence[SearchResult], box: Box | None, jobs: int) -> None:
    _write(path, index, jobs, lambda run: [sections.searches(results, run, box)])


def place_evaluation(path: Path, index: Path, measured: PlaceEvaluation, jobs: int) -> None:
    def make(run: Run) -> list[Section]:
        with PlaceIndex(index, run=run, create=False) as places:
            return [sections.place_evaluation(measured, places)]

    _write(path, index, jobs, make)


def _write(path: Path, subject: Path, jobs: int, make: Callable[[Run], list[Section]]) -> None:
    with reporting(jobs) as run:
        write_page(path, subject.name, make(run))
    say(f"Report written to {path}.")

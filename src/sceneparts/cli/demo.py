"""The `demo` command."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from sceneparts.cli.options import Jobs
from sceneparts.cli.progress import reporting
from sceneparts.text import printable


def demo(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="Where to write; if it holds files, in a new subfolder."
        ),
    ] = Path("demo-output"),
    jobs: Jobs = -1,
) -> None:
    """Try every job on drawn scenes and bundled photos. Nothing is downloaded."""
    from sceneparts.demo.tour import INDEX, MODEL, REPORT, run_demo
    from sceneparts.report.wording import counted, percent, verdict

    with reporting(jobs) as run:
        outcome = run_demo(output, run)
    folder, evaluation, search = outcome.folder, outcome.evaluation, outcome.second_view
    best = search.matches[0]
    placed = sum(match.same_place is True for frame in outcome.evening for match in frame.matches)
    serving = shlex.join([*_program(), "serve", str(folder / MODEL), str(folder / INDEX)])
    for line in (
        f"Scenes: {percent(evaluation.accuracy)} right on {len(evaluation.photos)} new drawings.",
        f"Places: {Path(search.query).name} finds {Path(best.image).name} ({verdict(best.same_place)}).",
        f"Route: {placed} of {len(outcome.evening)} evening frames are placed on the day's walk, "
        f"and {len(outcome.loops)} of the day's close a loop.",
        f"Groups: {counted(len(outcome.places), 'place')}, "
        f"and {counted(len(outcome.duplicates), 'shot')} with copies.",
        f"Pictures: {', '.join(map(str, sorted(folder.glob('*.png'))))}",
        f"Report: {folder / REPORT}",
        f"Try it in a browser: {serving}",
    ):
        print(printable(line))


def _program() -> list[str]:
    """How to call this command again, even from an environment that is not activated."""
    if shutil.which("sceneparts"):
        return ["sceneparts"]
    return [sys.argv[0]] if Path(sys.argv[0]).stem == "sceneparts" else [sys.executable, "-m", "sceneparts"]

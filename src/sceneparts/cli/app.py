"""The list of commands."""

import typer

from sceneparts.cli import demo, geometry, groups, places, reproduce, routes, saved, scenes
from sceneparts.cli.output import say

app = typer.Typer(
    help="Classify scenes and find places again through their parts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    demo.demo,
    scenes.train,
    scenes.classify,
    scenes.audit,
    scenes.parts,
    places.index,
    places.remove,
    places.search,
    routes.loops,
    routes.locate,
    groups.group,
    geometry.match,
    places.pairs,
    places.export,
    saved.evaluate,
    reproduce.reproduce,
    saved.serve,
    saved.info,
):
    app.command()(command)


caching = typer.Typer(
    help="Manage the finished work that lets training and grouping resume.", no_args_is_help=True
)
app.add_typer(caching, name="cache")


@caching.command()
def clear() -> None:
    """Empty the cache. Models and indexes are untouched."""
    from sceneparts.runtime.cache import Cache

    cache = Cache.of_user()
    say(f"Freed {cache.trim(0) / 1e6:.1f} MB in {cache.folder}.")

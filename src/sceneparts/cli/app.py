"""The list of commands."""

import typer

from sceneparts.cli import caching, demo, places, reproduce, saved, scenes, serve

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
    scenes.parts,
    places.index,
    places.remove,
    places.search,
    places.pairs,
    places.export,
    saved.evaluate,
    reproduce.reproduce,
    serve.serve,
    saved.info,
):
    app.command()(command)
app.add_typer(caching.commands, name="cache")

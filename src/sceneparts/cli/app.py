"""The list of commands."""

import typer

from sceneparts.cli import places

app = typer.Typer(
    help="Classify scenes and find places again through their parts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _commands() -> None:
    pass


for command in (places.index, places.remove, places.search, places.pairs, places.export):
    app.command()(command)

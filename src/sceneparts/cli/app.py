"""The list of commands."""

import typer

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

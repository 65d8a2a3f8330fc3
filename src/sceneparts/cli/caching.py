"""The `cache` commands."""

import typer

from sceneparts.cli.output import say

commands = typer.Typer(help="Manage the finished stages that let training resume.", no_args_is_help=True)


@commands.command()
def clear() -> None:
    """Empty the cache. Models and indexes are untouched."""
    from sceneparts.runtime.cache import Cache

    cache = Cache.of_user()
    say(f"Freed {cache.trim(0) / 1e6:.1f} MB in {cache.folder}.")

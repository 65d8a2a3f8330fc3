import os
import subprocess
import sys
from pathlib import Path

import pytest

from sceneparts.cli.app import app

# Mirrors of the Hub ask for a timeout of years, but its client cannot wait over 24 days for a connection.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > (DAY := 86_400):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(DAY)


@pytest.fixture(scope="session")
def data():
    """The folder of real photos; tests that ask for it skip without it."""
    folder = os.environ.get("SCENEPARTS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SCENEPARTS_DATA does not name the folder of real photos")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command in a new process, expecting success or else one plain error."""

    def run(*arguments, fails=False, **options):
        command = [sys.executable, "-m", "sceneparts", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run


@pytest.fixture
def command(capsys):
    """Runs a command in this process, which saves seconds, and returns what it printed."""

    def run(*arguments):
        capsys.readouterr()
        assert not app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEPARTS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_language(tmp_path_factory):
    """Settings that make the language preset of an index quick."""
    from made_network import save_siglip

    return {"language.weights": save_siglip(tmp_path_factory.mktemp("siglip")), "language.patches": 16}

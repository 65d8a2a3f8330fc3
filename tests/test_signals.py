"""A process that is told to end leaves no photos and no half-written files."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows sends neither signal")

WAITING = """
import sys
from pathlib import Path
import numpy as np
from sceneparts.cli import app, main
from sceneparts.runtime import spool
from sceneparts.storage.writing import replacing
from sceneparts.storage.temporary import temporary_folder

def wait():
    with spool.spooling():
        spool.keep("photo", {"rgb": np.ones(3)})
        print(spool.recall("photo")["rgb"].sum(), flush=True)
        sys.stdin.read()

@app.app.command()
def write():
    with replacing(Path("output")) as scratch, temporary_folder() as folder:
        scratch.write_text("half")
        (folder / "upload").write_text("photo")
        wait()
"""


def signalled(folder, number, call, *prefix):
    """The exit status of a process that gets the signal while it waits, and is then let go on."""
    with subprocess.Popen(
        [*prefix, sys.executable, "-c", WAITING + call, "write"],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # The tests may run under nohup.
    ) as process:
        assert process.stdout.readline() == b"3.0\n"
        process.send_signal(number)
    return process.returncode


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_command_cleans_up_and_dies_of_the_signal(tmp_path, name):
    assert signalled(tmp_path, signal.Signals[name], "main()") == -signal.Signals[name]
    assert list(tmp_path.iterdir()) == []


def test_a_command_under_nohup_goes_on(tmp_path):
    assert signalled(tmp_path, signal.SIGHUP, "main()", "nohup") == 0
    assert [path.name for path in tmp_path.iterdir()] == ["output"]


def test_the_spool_needs_no_handler(tmp_path):
    call = "import signal; assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL; wait()"
    assert signalled(tmp_path, signal.SIGTERM, call) == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []

"""Make docs/demo.png, the app at work on the demo's drawings: python scripts/make_demo_picture.py FOLDER"""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DESTINATION = Path(__file__).parents[1] / "docs" / "demo.png"
PHOTO = "scenes/test/harbour/01.jpg"


def screenshot(address: str, photo: Path) -> Image.Image:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 626})
        page.goto(f"{address}#classify")
        page.add_style_tag(
            content=".app .evidence { --tallest: 450px } .heat, .options, .actions { display: none }"
        )
        page.set_input_files("#file", photo)
        page.locator(".sightings").wait_for()
        return Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")


def main(folder: Path) -> None:
    files = folder / "places.index", folder / "scenes.model"
    command = [sys.executable, "-m", "sceneparts", "serve", *files, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http\S+", server.stderr.readline())[0]
            screenshot(address, folder / PHOTO).save(DESTINATION, optimize=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Make docs/demo.png from two cards of the demo's report: python scripts/make_demo_picture.py REPORT.html"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DESTINATION = Path(__file__).parents[1] / "docs" / "demo.png"
ONLY_TWO_CARDS = """
    .masthead, h1, section > :not(.answer:nth-of-type(3), .search:nth-of-type(1)) { display: none }
    .matches li + li, .query > :not(.photo) { display: none }
    main { padding: 14px 14px 1px }
"""


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 1200})
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        page.add_style_tag(content=ONLY_TWO_CARDS)
        screenshot = Image.open(io.BytesIO(page.locator("main").screenshot())).convert("RGB")
    palette = screenshot.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
    screenshot.quantize(palette=palette).save(DESTINATION, optimize=True)


if __name__ == "__main__":
    main()

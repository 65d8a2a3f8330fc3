"""The size of reports, and the time to open them in Chromium: python benchmarks/report_opening.py FILE..."""

import argparse
import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

FIRST_PAINT = "performance.getEntriesByName('first-contentful-paint')[0]?.startTime"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, nargs="+")
    reports = parser.parse_args().reports
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in reports:
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(path.resolve().as_uri(), timeout=0)
                loaded = time.perf_counter() - start
                painted = page.wait_for_function(FIRST_PAINT).json_value() / 1000
            megabytes = path.stat().st_size / 1e6
            print(f"{path}: {megabytes:.1f} MB, first paint {painted:.1f} s, all loaded {loaded:.1f} s")


if __name__ == "__main__":
    main()

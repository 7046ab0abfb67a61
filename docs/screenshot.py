"""Takes docs/report.png, the README's picture of the report, from a real run."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
CHECK = ["check", "harness.c", "compress.c", "--opt=O0,O2,Os", "--no-cache", "--html=report.html"]
WIDTH = 1000


def audit(folder: Path) -> Path:
    """In a copy outside the checkout, so that the page names no commit."""
    shutil.copytree(DOCS.parent / "examples" / "compress", folder, dirs_exist_ok=True)
    done = subprocess.run([sys.executable, "-m", "ctaudit", *CHECK], cwd=folder)
    if done.returncode != 1:
        sys.exit("the example should leak, but the check did not exit with 1")
    return folder / "report.html"


def photograph(report: Path) -> bytes:
    """From the top of the page to the end of its first finding."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, offline=True)
        page.goto(report.as_uri())
        bottom = page.locator(".finding").first.evaluate("e => e.getBoundingClientRect().bottom")
        return page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 12}
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (DOCS / "report.png").write_bytes(photograph(audit(Path(folder))))


if __name__ == "__main__":
    main()

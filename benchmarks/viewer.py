"""How long large files take to open: a real `flagpanel serve`, until Chromium has painted the page.

Each visit is the first to a new upload, so the search for secrets to mask is counted too.
"""

import inspect
import shutil
import typing
from functools import partial
from io import BytesIO
from itertools import cycle, islice
from statistics import median
from zipfile import ZipFile

from playwright.sync_api import Page, sync_playwright

from benchmarks.measure import seconds, show
from tests.support.installation import Installation, Visitor

ROUNDS = 5
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
REAL_CODE = inspect.getsource(typing).splitlines(keepends=True)
LOG = "".join(
    f"2031-03-09 12:{n // 60 % 60:02}:{n % 60:02} INFO POST /retry?key=k{n * 7919} -> 200 in {n % 97} ms\n"
    for n in range(20_000)
)[: 1024 * 1024]
FILES = {
    "a 10-line file": ("small.py", "".join(REAL_CODE[:10])),
    "a 5,000-line Python file": ("large.py", "".join(islice(cycle(REAL_CODE), 5000))),
    "a 1 MB log": ("server.log", LOG),
}


def uploaded(manager: Visitor, candidate: str, name: str, text: str) -> str:
    work = BytesIO()
    with ZipFile(work, "w") as archive:
        for path, content in {"main.py": "x = 1", "other.py": "y = 2", name: text}.items():
            archive.writestr(path, content)
    return f"{manager.upload('flag-engine', candidate, work.getvalue()).url}files/{name}"


def visit(page: Page, url: str) -> None:
    response = page.goto(url)
    assert response
    assert response.ok
    page.evaluate(PAINTED)


def main() -> None:
    with Installation() as installation, sync_playwright() as playwright:
        manager = installation.serve(workers=0).first_manager()
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        ).new_page()
        page.context.add_cookies(
            [{"name": "sessionid", "value": manager.cookies["sessionid"], "url": manager.url}]
        )
        visit(page, uploaded(manager, "Warm-up", *FILES["a 10-line file"]))
        timings: dict[str, list[float]] = {what: [] for what in FILES}
        for turn in range(ROUNDS):
            for what, file in FILES.items():
                timings[what].append(
                    seconds(partial(visit, page, uploaded(manager, f"{what} {turn}", *file)))
                )
    for what, taken in timings.items():
        show(f"{what}, median of {ROUNDS}", median(taken), "s", at_most=1)
        show("  against the 10-line file", median(taken) / median(timings["a 10-line file"]), "x")


if __name__ == "__main__":
    main()

"""A real `flagpanel serve` with one worker: how soon a push shows, and whether a history delays that."""

import re
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import seconds, show
from grading.packet import load
from tests.support.git_client import Git
from tests.support.installation import Installation, Visitor

ROUNDS, COMMITS = 5, 12
PACKET = "flag-engine"
WORK = {path.name: path.read_text() for path in load(PACKET).sample_folder("correct").glob("*.*")}
GO_LIVE = """
    from flagpanel.domain import interviews
    result = interviews.start(Assignment.objects.get(), by=User.objects.get()).get_absolute_url()
"""
BUSY = "result = any(model.objects.exclude(state='finished').exists() for model in (Run, Replay))"
REPLAYING = "result = Replay.objects.filter(state='running').exists()"


class Room:
    def __init__(self, installation: Installation, manager: Visitor, folder: Path) -> None:
        [page] = installation.candidates_at_work([PACKET])
        self.installation, self.manager = installation, manager
        self.chart = f"{installation.evaluate(GO_LIVE)}chart/"
        self.git, self.commits, self.pushes = Git(folder, f"{page}{PACKET}.git"), 0, 0

    def push(self, commits: int = 1) -> tuple[float, float]:
        """The seconds until git has printed the receipt, and until the chart has the verdict."""
        for _ in range(commits):
            self.commits += 1
            self.git.commit(WORK | {"evaluator.py": f"{WORK['evaluator.py']}# {self.commits}\n"})
        self.pushes += 1
        to_receipt = seconds(self.git.push)
        return to_receipt, to_receipt + seconds(self._await_verdict)

    def _await_verdict(self) -> None:
        while len(re.findall(r'"badge good">Pass', self.manager.get(self.chart).text)) < self.pushes:
            time.sleep(0.25)

    def await_state(self, script: str, state: bool) -> None:
        while self.installation.evaluate(script) != state:
            time.sleep(0.1)


def main() -> None:
    with Installation() as installation, TemporaryDirectory() as scratch:
        room = Room(installation, installation.serve().first_manager(), Path(scratch, "work"))
        show("git clone", seconds(room.git.clone), "s")
        idle, busy = [], []
        for _ in range(ROUNDS):
            room.await_state(BUSY, False)
            idle.append(room.push())
            room.push(COMMITS)
            room.await_state(REPLAYING, True)
            busy.append(room.push())
    on_idle, on_busy = (median(chart for _, chart in each) for each in (idle, busy))
    show("git push to its receipt", median(receipt for receipt, _ in idle), "s")
    show("git push to its verdict on the chart", on_idle, "s")
    show("the same while the one worker runs a history's tests, against idle", on_busy / on_idle, "times")


if __name__ == "__main__":
    main()

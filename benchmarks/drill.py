"""Uploads while workers, Redis and the web server are killed at random, then checks that nothing was lost.

python -m benchmarks.drill [UPLOADS [SEED]]; under scripts/with-postgres it runs on PostgreSQL.
"""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import cycle, islice

import psutil
import requests

from tests.support.installation import Installation, hand_in, sample_zip
from tests.support.waiting import wait_until

# Each with the verdict that it gets on a calm machine.
SAMPLES = [
    ("flag-engine", "correct", "pass"),
    ("flag-review", "excellent", "needs-reading"),
    ("flag-engine", "first-match-wins", "partial"),
    ("flag-review", "excellent", "needs-reading"),
]
VICTIMS = {"worker": "one_worker", "Redis": "redis-server", "web server": "gunicorn"}
SECONDS_BETWEEN_KILLS = (1, 4)
SECONDS_BETWEEN_UPLOADS = 0.5
LONGEST_SECONDS = 900
GIVEN_UP = "A worker stopped in each of"

STORED = """
    from hashlib import sha256
    result = [
        [
            [sha256(each.upload.read()).hexdigest(), [*each.runs.values_list("verdict", "summary", "tries")]]
            for each in assignment.submissions.all()
        ]
        for assignment in Assignment.objects.all()
    ]
"""


@dataclass
class Tally:
    kills: Counter[str]
    endings: Counter[str]
    retried: int


def drill(uploads: int = 200, seed: int = 1) -> Tally:
    plan = list(islice(cycle(SAMPLES), uploads))
    archives = {(packet, sample): sample_zip(packet, sample) for packet, sample, _ in SAMPLES}
    sent = [archives[packet, sample] for packet, sample, _ in plan]
    with Installation() as installation, ThreadPoolExecutor(1) as sender:
        installation.serve(workers=2).first_manager()
        pages = installation.candidates_at_work(packet for packet, _, _ in plan)
        sending = sender.submit(list, map(insist, pages, sent))
        kills, dice = Counter[str](), random.Random(seed)
        while not sending.done():
            time.sleep(dice.uniform(*SECONDS_BETWEEN_KILLS))
            kills.update(kill_one(installation, dice))
        sending.result()
        installation.await_reports(LONGEST_SECONDS)
        stored = installation.evaluate(STORED)
    endings = Counter(map(ending, stored, sent, (verdict for _, _, verdict in plan)))
    return Tally(kills, endings, sum(tries > 1 for kept in stored for _, runs in kept for *_, tries in runs))


def insist(page: str, data: bytes) -> None:
    """As a candidate would: sends again until a receipt comes."""
    wait_until(lambda: hand_in(page, data), ignoring=requests.RequestException)
    time.sleep(SECONDS_BETWEEN_UPLOADS)


def kill_one(installation: Installation, dice: random.Random) -> list[str]:
    victim = dice.choice(list(VICTIMS))
    running = installation.children(VICTIMS[victim])
    if not running:
        return []
    with suppress(psutil.NoSuchProcess):
        parent = dice.choice(running)
        for process in (parent, *parent.children()):
            process.kill()
    return [victim]


def ending(kept: list[list], sent: bytes, verdict: str) -> str:
    match kept:
        case [[checksum, [[got, summary, _]]]] if checksum == sha256(sent).hexdigest():
            if got == "error" and GIVEN_UP in summary:
                return "one report: our error, as its worker was killed in every try"
            return "one report, as expected" if got == verdict else f"WRONG: {summary.upper()}"
    return "LOST OR DOUBLED"


if __name__ == "__main__":
    tally = drill(*map(int, sys.argv[1:]))
    print(f"kills: {dict(tally.kills)}\nruns taken over: {tally.retried}\nuploads: {dict(tally.endings)}")
    sys.exit(any(name.isupper() for name in tally.endings))

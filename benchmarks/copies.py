"""One check for copies, after 100 earlier submissions and after 10,000.

The earlier ones are made up: idioms that many share, the checked work's own among them, and the rest at
random. One is a real copy. Each check is timed in turn with reading the samples, which no size changes.
"""

import os
from collections import Counter
from importlib import import_module
from random import Random

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
import_module("flagpanel.wsgi")

from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402

from benchmarks.measure import medians, show  # noqa: E402
from flagpanel.models import Anchor, Assignment, Candidate, CopyCheck, Exercise, Match, Submission  # noqa: E402
from flagpanel.workers import handlers  # noqa: E402
from grading.code.copies import COMMON, anchors, samples_of  # noqa: E402
from tests.support import factories  # noqa: E402
from tests.support.copies import LEDGER  # noqa: E402

SMALL, LARGE = 100, 10_000
IDIOMS, OWN = 30, 70  # fingerprints in each made-up submission


def add_earlier(count: int, exercise: Exercise, idioms: list[int]) -> None:
    chance, holders = Random(count), Counter(Anchor.objects.values_list("value", flat=True))
    people = Candidate.objects.bulk_create(
        Candidate(cycle=exercise.cycle, name="Anyone") for _ in range(count)
    )
    given = Assignment.objects.bulk_create(Assignment(candidate=each, exercise=exercise) for each in people)
    sent = Submission.objects.bulk_create(
        Submission(exercise=exercise, assignment=each, size=1) for each in given
    )
    checks = CopyCheck.objects.bulk_create(
        CopyCheck(
            submission=each,
            state="finished",
            family=exercise.version.name,
            fingerprints=chance.sample(idioms, IDIOMS) + [chance.getrandbits(48) for _ in range(OWN)],
        )
        for each in sent
    )
    rows = []
    for check in checks:
        kept = [value for value in anchors(frozenset(check.fingerprints)) if holders[value] < COMMON]
        holders.update(kept)
        rows += (Anchor(holder=check, family=check.family, value=value) for value in kept)
    Anchor.objects.bulk_create(rows)


def check(submission: Submission) -> None:
    CopyCheck.objects.filter(submission=submission).delete()
    handlers.perform("flagpanel.CopyCheck", CopyCheck.objects.create(submission=submission).pk)


def main() -> None:
    call_command("migrate", verbosity=0)
    cycle = factories.cycle("retry-gate")
    exercise = cycle.exercises.get()
    original, copy = (
        factories.submission(factories.assignment(cycle), text=LEDGER, name="a.py") for _ in "ab"
    )
    check(original)
    own = original.copy_check.fingerprints
    idioms = sorted({*own[::2], *(value for each in samples_of(exercise.packet).values() for value in each)})[
        :300
    ]
    relative = {}
    for size in (SMALL, LARGE):
        with transaction.atomic():
            add_earlier(size - CopyCheck.objects.count(), exercise, idioms)
        Match.objects.all().delete()
        taken, reading = medians(lambda: check(copy), lambda: samples_of(exercise.packet), rounds=15)
        assert [each.earlier for each in copy.matches.all()] == [original]
        show(f"one check against {size:,}", taken * 1000, "ms")
        relative[size] = taken / reading
    show(f"{LARGE:,} against {SMALL}", relative[LARGE] / relative[SMALL], "x", at_most=2)


if __name__ == "__main__":
    main()

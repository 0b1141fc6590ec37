"""Runs the search for a submission, and puts what it found in the report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from grading.code.tracebacks import lines_in
from grading.diagnosis.case_sets import Cases, members, set_of
from grading.errors import OutOfTime
from grading.repair import patches
from grading.repair.edits import SmallEdit, can_edit, quoted
from grading.repair.ranking import ranked, suspicion, swayed_by
from grading.repair.sample import STEPS, Sample, by_turns, sample_of
from grading.repair.search import Search
from grading.repair.subject import Mended, Run, Subject
from grading.repair.versions import Version
from grading.report.checks import Location
from grading.report.repair import Extent, Fix, Hunk, RepairEvidence, Witness
from grading.text import counted, listed, shortened

SECONDS = 60  # only a backstop, for code that is slow in ways that steps do not count
MOST_LINES, FEWEST_TRACED = 5, 3
NO_REPAIR = "No small repair was found, which says nothing against the work."
OTHER_LANGUAGE = "Repairs are searched for only in Python, JavaScript and TypeScript."
NOT_QUICK = "This program could not be run in the way that the search for a repair needs."
TOO_SLOW = "Running every case takes too long for a repair to be searched for."
NOT_STARTED = "There is nothing to search on, as it gave no answers."


def add_repair(subject: Subject, mask: Callable[[str], str]) -> None:
    """Sets `repair` in the subject's report, and regroups its clusters. `mask` hides secrets."""
    report = subject.report
    if not (report.oracle or report.suite):
        report.repair = _unsearched(subject, NOT_STARTED)
    elif not any(map(can_edit, subject.sources)):
        report.repair = _unsearched(subject, OTHER_LANGUAGE)
    else:
        try:
            with sample_of(subject) as sample:
                if sample and _has_a_lead(sample):
                    report.repair = Findings(Search(sample)).evidence(mask)
        except OutOfTime:
            report.repair = _unsearched(subject, TOO_SLOW)
        report.repair = report.repair or _unsearched(subject, NOT_QUICK)


def _has_a_lead(sample: Sample) -> bool:
    """Whether a graded case failed again, and the harness saw lines run for a failure."""
    is_traced = any(seen.result.wrong and seen.lines for seen in sample.as_sent)
    return is_traced and bool(sample.wrong & ~sample.subject.fresh)


def _unsearched(subject: Subject, why: str) -> RepairEvidence:
    """With the lines of whatever tracebacks there are."""
    report, paths = subject.report, [source.path for source in subject.sources]
    subject.regroup([], 0, {}, lambda cases, hint: [])
    grouped = report.oracle.clusters if report.oracle else report.suite.groups if report.suite else []
    logged = (lines_in(log.text, paths) for log in report.logs)
    lines = dict.fromkeys([*by_turns(group.lines for group in grouped), *by_turns(logged)])
    return RepairEvidence(
        lines=list(lines)[:MOST_LINES],
        fixed=0,
        remaining=subject.failed,
        extent=Extent.NOT_SEARCHED,
        summary=why,
    )


class Findings:
    def __init__(self, search: Search) -> None:
        self.search, self.sample, self.subject = search, search.sample, search.subject
        self.version = search.best() or search.root
        self.before, self.after = search.as_sent, search.runs[self.version] or search.as_sent

    def evidence(self, mask: Callable[[str], str]) -> RepairEvidence:
        subject, left = self.subject, self.after.wrong
        mended = list(self._mended())
        subject.regroup(mended, left & ~subject.fresh, self.version.texts, self._locate)
        rivals = (Location(edit.path, edit.line) for edit in self.search.rivals)
        hint = " ".join(subject.report.causes)
        others = self._locate(list(members(left)), hint) if left else []
        proven = by_turns(each.lines for each in sorted(mended, key=lambda each: -each.fix.fixed))
        lines = list(dict.fromkeys([*proven, *rivals, *others]))
        fixed = sum(each.fix.fixed for each in mended)
        return RepairEvidence(
            lines=lines[: max(MOST_LINES, sum(len(each.lines) for each in mended))],
            diff=patches.diff(subject.context.folder, self.version.texts, mask),
            fixed=fixed,
            # The verdict turns on the probes too, so a diff that leaves one wrong is not the whole of it.
            remaining=(left & subject.counted).bit_count() or (left & subject.probes).bit_count(),
            extent=Extent.NONE if not mended else Extent.PART if left else Extent.WHOLE,
            summary=self._summary(mended, fixed),
            fixes=[each.fix for each in mended],
            tried=self.search.tried,
        )

    def _mended(self) -> Iterator[Mended]:
        """The edits in runs, each the shortest that mends something and breaks nothing."""
        start, before, earlier = self.search.root, self.before, list[Hunk]()
        for version in self.version.lineage[1:]:
            run, hunks = self._run(version), self._hunks(start, version)
            later = _lines(self._hunks(version, self.version))
            stands_alone = self._is_a_step(before, run) and set(_lines(hunks)).isdisjoint(later)
            if version is not self.version and not stands_alone:
                continue
            assert run
            cases = before.wrong & ~run.wrong & ~self.subject.fresh
            fix = self._fix(version.edits[len(start.edits) :], hunks, cases, run, earlier)
            yield Mended(fix, cases, _lines(hunks))
            start, before, earlier = version, run, earlier + hunks

    def _is_a_step(self, before: Run, between: Run | None) -> bool:
        """Whether both the edits up to `between`, and the rest, mend a graded case and break nothing."""
        graded = ~self.subject.fresh
        halves = ((before, between), (between, self.after))
        return all(a and b and a.wrong & ~b.wrong & graded and not b.wrong & ~a.wrong for a, b in halves)

    def _run(self, version: Version) -> Run | None:
        with suppress(OutOfTime):
            return self.search.run(version)
        return None

    def _hunks(self, start: Version, end: Version) -> list[Hunk]:
        texts = ((path, self.search.root.text_of(path), start.text_of(path)) for path in sorted(end.texts))
        return [hunk for path, sent, old in texts for hunk in patches.hunks(path, sent, old, end.texts[path])]

    def _fix(
        self, edits: Sequence[SmallEdit], hunks: list[Hunk], cases: Cases, run: Run, earlier: list[Hunk]
    ) -> Fix:
        subject = self.subject
        shown = (case for case in by_turns(subject.clusters) if cases >> case & 1)
        case = next(shown, next(members(cases)))
        old, new = self.before.witness(case), run.witness(case)
        fixed = (cases & subject.counted).bit_count()
        gone = self._gone(fixed) if fixed else "our small tests of single rules come right"
        too = f", and the repair at {_where(earlier)}" if earlier else ""
        unseen = subject.fresh & ~set_of([at for each in self.sample.questions for at in each.cases])
        first = next((hunk for hunk in hunks if hunk.removed), hunks[0])
        code = next((line.strip() for line in (*first.removed, *reversed(first.above)) if line.strip()), "")
        return Fix(
            hunks,
            fixed,
            summary=f"With {_told(edits, hunks)} at {_where(hunks)}{too}, {gone} and nothing else breaks.",
            question=(
                f"Start from {quoted(code)}, at {_where([first])}. "
                f"What happens there in {subject.unit} `{shortened(old.id, 80)}`, and what should?"
            ),
            witness=Witness(old.id, old.input, old.before, old.error, new.before),
            fresh=0 if self.after.wrong & unseen else unseen.bit_count(),
        )

    def _gone(self, fixed: int) -> str:
        (one, many), total = self.subject.nouns, (self.before.wrong & self.subject.counted).bit_count()
        if fixed == total == 1:
            return f"the one {one} goes away"
        if fixed == total:
            return f"{'both' if fixed == 2 else f'all {fixed:,}'} {many} go away"
        return f"{fixed:,} of the {total:,} {many} {'goes' if fixed == 1 else 'go'} away"

    def _summary(self, mended: list[Mended], fixed: int) -> str:
        subject, left = self.subject, self.after.wrong
        if not mended:
            ending = " The search ran out of time." if self.search.is_cut_short else ""
            return f"{NO_REPAIR} {counted(self.search.tried, 'edit was', 'edits were')} tried.{ending}"
        summary = mended[0].fix.summary
        if len(mended) > 1:
            where = _where([hunk for each in mended for hunk in each.fix.hunks])
            summary = f"With {len(mended)} repairs, at {where}, {self._gone(fixed)} and nothing else breaks."
        if left & subject.counted:
            return f"{summary} No small repair was found for the rest."
        if left & subject.probes:
            return f"{summary} Some small tests of single rules still go wrong, as they did before."
        if left:
            fresh = f"{left.bit_count():,} of {counted(subject.fresh.bit_count(), 'fresh input')}"
            return f"{summary} It is still wrong on {fresh}, as it was before."
        return summary

    def _locate(self, cases: Sequence[int], hint: str) -> list[Location]:
        """For the code as sent."""
        sample, wanted = self.sample, set(cases)
        seen = sample.as_sent
        failing = [at for at, each in enumerate(seen) if each.result.wrong & wanted]
        traced = [seen[at] for at in failing]
        if len(traced) < FEWEST_TRACED:
            sample.trials.allowance = max(sample.trials.allowance, STEPS // 100)
            with suppress(OutOfTime):
                asked = sample.questions_for(islice(cases, MOST_LINES), islice(cases, 1))
                traced += (each for each in sample.trace(sample.sources, asked) if each.result.wrong)
        scores = suspicion(traced, [each for each in seen if not each.result.wrong])
        return ranked(scores, swayed_by(self.search.single, seen, failing), hint, sample.sources)[:MOST_LINES]


def _told(edits: Sequence[SmallEdit], hunks: list[Hunk]) -> str:
    """Several edits to one line are told as one, since a later one may be to what an earlier one wrote."""
    if len(edits) > 1 and [(len(hunk.removed), len(hunk.added)) for hunk in hunks] == [(1, 1)]:
        return f"{quoted(hunks[0].added[0])} in place of {quoted(hunks[0].removed[0])}"
    return listed([edit.told for edit in edits])


def _lines(hunks: list[Hunk]) -> list[Location]:
    """Where code is changed or taken out, then the line that an addition follows."""
    changed = [
        Location(hunk.path, hunk.line + at) for hunk in hunks for at in range(min(len(hunk.removed), 3))
    ]
    return changed + [Location(hunk.path, max(hunk.line - 1, 1)) for hunk in hunks if not hunk.removed]


def _where(hunks: list[Hunk]) -> str:
    lines = dict.fromkeys(_lines([hunk for hunk in hunks if hunk.removed] or hunks))
    return listed([f"`{line.path}:{line.line}`" for line in islice(lines, MOST_LINES)])

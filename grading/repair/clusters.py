"""Regroups an oracle's clusters by repair: the mismatches that one fix removes are one cluster."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from grading.code.tracebacks import lines_in
from grading.context import Context
from grading.diagnosis.case_sets import Cases
from grading.diagnosis.replay import EXAMPLES
from grading.errors import OutOfTime
from grading.repair.patches import Texts
from grading.repair.sample import by_turns
from grading.repair.subject import Locator, Mended, Subject
from grading.report import Report, unread_report
from grading.report.oracle import Blame, Cluster, Example

MOST_LINES = 3
UNEXPLAINED = "Unexplained: "
ONE_REPAIR = "One repair removes them all, however different they look."
AFTER_REPAIR = "This is what is left once the repairs above are made."


class ClusteredSubject(Subject):
    """For a stage that fills in `report.oracle`."""

    @abstractmethod
    def number_of(self, case_id: str) -> int | None: ...

    @abstractmethod
    def by_group(self, cases: Cases) -> dict[str, int]: ...

    @abstractmethod
    def examine(self, context: Context, report: Report) -> None:
        """The stage itself."""

    @abstractmethod
    def logs_of(self, command: str, cases: list[int]) -> Iterator[str]:
        """What their command prints on each case alone."""

    @property
    def theirs(self) -> list[Cluster]:
        clusters = self.report.oracle.clusters if self.report.oracle else []
        return [cluster for cluster in clusters if cluster.blame is not Blame.STALE_ORACLE]

    @property
    def clusters(self) -> list[list[int]]:
        return list(map(self._shown_by, self.theirs))

    @property
    def failed(self) -> int:
        return sum(cluster.count for cluster in self.theirs)

    def regroup(self, mended: list[Mended], left: Cases, texts: Texts, locate: Locator) -> None:
        if not (evidence := self.report.oracle):
            return
        rest, clusters = self.theirs, list[Cluster]()
        stale = [cluster for cluster in evidence.clusters if cluster not in rest]
        for each in mended:
            removed = [cluster for cluster in rest if self._is_within(cluster, each.cases)]
            rest = [cluster for cluster in rest if cluster not in removed]
            clusters += self._clusters_of(each, removed)
        if mended and not left:
            rest = []
        elif mended and sum(cluster.count for cluster in rest) != (left & self.counted).bit_count():
            rest = self._left_with(texts, left)  # a fix took only a part of some cluster
        for cluster in rest:
            hint = f"{cluster.cause} {cluster.title}" if cluster.cause else ""
            cluster.lines = locate(self._shown_by(cluster), hint)[:MOST_LINES]
        self._add_tracebacks([cluster for cluster in rest if not cluster.lines])
        if mended:
            evidence.clusters = [*sorted(clusters, key=lambda cluster: -cluster.count), *rest, *stale]

    def _add_tracebacks(self, clusters: list[Cluster]) -> None:
        """A function's error names its line. A program must be run again for its whole traceback."""
        paths = [source.path for source in self.sources]
        crashes: list[tuple[Cluster, int]] = []
        for cluster in clusters:
            if example := next((each for each in cluster.examples if each.error), None):
                cluster.lines = lines_in(example.error or "", paths)[:MOST_LINES]
                number = self.number_of(example.id)
                crashes += [(cluster, number)] if number is not None and not cluster.lines else []
        command = next((attempt.what for attempt in self.report.attempts if attempt.chosen), "")
        with suppress(OutOfTime):
            logs = self.logs_of(command, [number for _, number in crashes]) if crashes else ()
            for (cluster, _), log in zip(crashes, list(logs), strict=True):
                cluster.lines = list(dict.fromkeys(lines_in(log, paths)))[:MOST_LINES]

    def _shown_by(self, cluster: Cluster) -> list[int]:
        numbers = (self.number_of(example.id) for example in _examples(cluster))
        return list(dict.fromkeys(number for number in numbers if number is not None))

    def _is_within(self, cluster: Cluster, cases: Cases) -> bool:
        shown = self._shown_by(cluster)
        return 2 * sum(cases >> number & 1 for number in shown) > len(shown)

    def _clusters_of(self, mended: Mended, removed: list[Cluster]) -> list[Cluster]:
        """One, unless the fix removes several catalogued causes, which all keep their names."""
        fix, removed = mended.fix, sorted(removed, key=lambda cluster: (not cluster.cause, -cluster.count))
        others = [cluster for cluster in removed[1:] if cluster.cause]
        if sum(cluster.count for cluster in others) > fix.fixed:
            others = []
        count = fix.fixed - sum(cluster.count for cluster in others)
        if removed and removed[0].count == count:
            first = _explained(removed[0])
        else:
            by_group = Counter(self.by_group(mended.cases & self.counted))
            for cluster in others:
                by_group -= Counter(cluster.by_group)
            first = replace(self._merged(mended, removed), count=count, by_group=dict(by_group))
        return [replace(cluster, lines=mended.lines, fix=fix) for cluster in (first, *others)]

    def _merged(self, mended: Mended, removed: list[Cluster]) -> Cluster:
        def is_mended(example: Example) -> bool:
            number = self.number_of(example.id)
            return number is not None and bool(mended.cases >> number & 1)

        examples = list(by_turns(filter(is_mended, cluster.examples) for cluster in self.theirs))
        if removed and removed[0].cause:
            return replace(removed[0], shared=ONE_REPAIR, out_of=None, examples=examples[:EXAMPLES])
        line = mended.lines[0]
        lead = next((each for each in self.theirs if each.smallest and is_mended(each.smallest)), None)
        return Cluster(
            cause=None,
            blame=Blame.EVALUATOR,
            count=0,
            title=f"Mismatches that come from `{line.path}:{line.line}`",
            shared=ONE_REPAIR,
            invariant="",
            experiment=lead.experiment if lead else "",
            examples=examples[:EXAMPLES],
            smallest=lead.smallest if lead else None,
        )

    def _left_with(self, texts: Texts, left: Cases) -> list[Cluster]:
        """The clusters of the repaired code or, with no time to find those, one for all that is left."""
        report = unread_report()
        with suppress(OutOfTime), self.edited(texts) as context:
            self.examine(context, report)
        found = (
            [each for each in report.oracle.clusters if each.blame is not Blame.STALE_ORACLE]
            if report.oracle
            else []
        )
        if sum(cluster.count for cluster in found) == (count := (left & self.counted).bit_count()):
            return [replace(cluster, shared=f"{cluster.shared} {AFTER_REPAIR}") for cluster in found]
        by_group = self.by_group(left & self.counted)
        return [
            Cluster(
                None, Blame.EVALUATOR, count, "Other mismatches", AFTER_REPAIR, "", "", [], by_group=by_group
            )
        ]


def _examples(cluster: Cluster) -> list[Example]:
    return [*cluster.examples, *filter(None, [cluster.smallest])]


def _explained(cluster: Cluster) -> Cluster:
    if not cluster.title.startswith(UNEXPLAINED):
        return cluster
    title = cluster.title.removeprefix(UNEXPLAINED)
    invariant = "" if cluster.invariant.startswith("Unknown") else cluster.invariant
    return replace(cluster, title=title[0].upper() + title[1:], invariant=invariant)

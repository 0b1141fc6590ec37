"""A submission's code after some edits."""

from dataclasses import dataclass, field
from functools import cached_property

from grading.code.source import Edit, Source
from grading.repair.edits import SmallEdit
from grading.repair.patches import Texts
from grading.repair.sample import Seen


@dataclass(frozen=True)
class Edited(Source):
    content: str = field(default="", compare=False)

    @cached_property
    def text(self) -> str:
        return self.content


@dataclass(eq=False)
class Version:
    sources: list[Source]
    edits: tuple[SmallEdit, ...] = ()  # each is to the text that those before it left
    parent: "Version | None" = None
    trace: list[Seen] = field(default_factory=list)

    @property
    def cost(self) -> int:
        return sum(edit.cost for edit in self.edits)

    @property
    def texts(self) -> Texts:
        return {source.path: source.text for source in self.sources if isinstance(source, Edited)}

    @property
    def lineage(self) -> list["Version"]:
        """From the code as sent to this one."""
        return [*self.parent.lineage, self] if self.parent else [self]

    def text_of(self, path: str) -> str:
        return next(source.text for source in self.sources if source.path == path)

    def after(self, edit: SmallEdit) -> "Version":
        sources = [
            Edited(each.file, each.path, content=each.edited(edit.splices))
            if each.path == edit.path
            else each
            for each in self.sources
        ]
        return Version(sources, (*self.edits, edit), self)

    def without(self, number: int) -> "Version | None":
        """With one edit undone, unless a later edit is to what that one wrote."""
        version, dropped = self.lineage[number], self.edits[number]
        undoing, shift = [], 0
        for start, end, text in sorted(dropped.splices):
            undoing.append(Edit(start + shift, start + shift + len(text), " " * (end - start)))
            shift += len(text) - (end - start)
        for edit in self.edits[number + 1 :]:
            if edit.path == dropped.path:
                if any(a <= d and c <= b for a, b, _ in undoing for c, d, _ in edit.splices):
                    return None
                splices, undoing = _moved(edit.splices, undoing), list(_moved(undoing, edit.splices))
                edit = edit._replace(splices=splices)
            version = version.after(edit)
        return version


def _moved(splices: list[Edit] | tuple[Edit, ...], others: list[Edit] | tuple[Edit, ...]) -> tuple[Edit, ...]:
    """Where the splices stand once the others, which none of them touches, have been made."""
    shifts = (sum(len(text) - (b - a) for a, b, text in others if b < start) for start, _, _ in splices)
    return tuple(Edit(a + by, b + by, text) for (a, b, text), by in zip(splices, shifts, strict=True))

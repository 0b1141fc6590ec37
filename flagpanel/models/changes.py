"""Noting whose rows were written to, so that no write has to remember the stored summaries.

The note is part of the write's transaction, and `flagpanel.summaries` acts on it after the commit.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, ClassVar, TypeVar

from django.db import models, transaction
from django.dispatch import Signal

committed = Signal()


class Change(models.Model):
    """A candidate, or a whole cycle, to summarise again. It is no foreign key, as they may be gone."""

    class Of(models.TextChoices):
        CANDIDATE = "candidate"
        CYCLE = "cycle"

    of = models.CharField(max_length=10, choices=Of)
    row_id = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["of", "row_id"], name="what_changed")]

    def __str__(self) -> str:
        return f"Change to {self.of} {self.row_id}"


def _note(model: type["Watched"], ids: Iterable[int]) -> None:
    if Change.objects.bulk_create(Change(of=model.changes, row_id=pk) for pk in set(ids)):
        transaction.on_commit(_announce, robust=True)


def _announce() -> None:
    committed.send(Change)


W = TypeVar("W", bound="Watched")


class WatchedQuerySet(models.QuerySet[W]):
    @transaction.atomic(savepoint=False)
    def bulk_create(self, *args: Any, **kwargs: Any) -> list[W]:
        created = super().bulk_create(*args, **kwargs)
        _note(self.model, (row._owner_id() for row in created))
        return created

    @transaction.atomic(savepoint=False)
    def update(self, **values: Any) -> int:
        self._note_owners()
        return super().update(**values)

    @transaction.atomic(savepoint=False)
    def delete(self) -> tuple[int, dict[str, int]]:
        self._note_owners()
        return super().delete()

    delete.queryset_only = True  # type: ignore[attr-defined]  # as in Django: `objects.delete()` is too easy

    def _note_owners(self) -> None:
        _note(self.model, self.order_by().values_list(self.model.owner, flat=True))


class Watched(models.Model):
    """A table that summaries are made from. A manager of its own must come from `WatchedQuerySet`."""

    changes: ClassVar[Change.Of] = Change.Of.CANDIDATE
    owner: ClassVar[str]  # the lookup from a row to the id of that candidate or cycle

    objects = WatchedQuerySet.as_manager()

    class Meta:
        abstract = True

    @transaction.atomic(savepoint=False)
    def save(self, *args: Any, **kwargs: Any) -> None:
        matters = self._saving_matters()
        super().save(*args, **kwargs)
        if matters:
            _note(type(self), [self._owner_id()])

    @transaction.atomic(savepoint=False)
    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        _note(type(self), [self._owner_id()])
        return super().delete(*args, **kwargs)

    def _owner_id(self) -> int:
        return int(attrgetter(self.owner.replace("__", "."))(self))

    def _saving_matters(self) -> bool:
        return True


class WatchedForAll(Watched):
    """A row that bears on a whole cycle. Summarising everyone is slow, so a save first asks if it must."""

    changes = Change.Of.CYCLE
    in_no_summary: ClassVar[set[str]]  # any other field counts

    class Meta:
        abstract = True

    def _saving_matters(self) -> bool:
        if self._state.adding:  # nobody is in it yet
            return False
        fields = (each.attname for each in self._meta.fields if each.name not in self.in_no_summary)
        same = type(self)._default_manager.filter(**{name: getattr(self, name) for name in fields})
        return not same.select_for_update(no_key=True).exists()

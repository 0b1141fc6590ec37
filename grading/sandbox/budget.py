"""The time that one run may give to programs, in all of its stages together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf

from grading.errors import OutOfTime

MULTIPLE = 6  # of the packet's time limit


class Budget:
    """Seconds on the sandboxes' clocks, which a busy machine does not advance.

    `checkpoint` is called about once a second while a program runs, and may raise `Interrupted`.
    """

    def __init__(self, seconds: float = inf, checkpoint: Callable[[], None] = lambda: None) -> None:
        self.seconds = seconds
        self.checkpoint = checkpoint
        self.spent = 0.0
        self._ceiling = seconds

    @property
    def left(self) -> float:
        return max(self._ceiling - self.spent, 0)

    def require(self) -> None:
        """Raises OutOfTime if nothing is left."""
        self.checkpoint()
        if not self.left:
            raise self.exceeded()

    def exceeded(self) -> OutOfTime:
        return OutOfTime(f"The run reached its budget of {self.seconds:g} seconds.")

    @contextmanager
    def portion(self, share: float) -> Iterator[None]:
        """Within the block, time runs out once this share of what is left has been spent."""
        ceiling, self._ceiling = self._ceiling, self.spent + share * self.left
        try:
            yield
        finally:
            self._ceiling = ceiling

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Charges nothing within the block. For a build, which has a limit of its own."""
        spent, ceiling, self._ceiling = self.spent, self._ceiling, inf
        try:
            yield
        finally:
            self.spent, self._ceiling = spent, ceiling

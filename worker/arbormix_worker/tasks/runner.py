"""What a learner needs of a cluster. Learners submit tasks and pass their handles on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any, Generic, NamedTuple, TypeVar

from arbormix_worker.arrays import Array

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Item = TypeVar("Item")

TASK_SECONDS = 0.2
"""The work to aim for in a task: long beside Dask's overhead, short beside a user's patience."""


@dataclass(frozen=True, eq=False)
class Pending(Generic[T_co]):
    """The result of a task, wherever it is kept."""

    handle: Any


class _Span(NamedTuple):
    start: float
    length: float
    stage: str


class Runner(ABC):
    workers = 1

    def __init__(self) -> None:
        self._span = _Span(0.0, 1.0, "starting")
        self._done = 0.0

    @abstractmethod
    def submit(self, function: Callable[..., T], *arguments: object) -> Pending[T]:
        """Start a task. An argument that is a `Pending`, or a list of them, arrives as values."""

    @abstractmethod
    def result(self, pending: Pending[T]) -> T:
        """Bring a small result here."""

    def wait(self, pendings: Sequence[Pending[object]]) -> None:
        """Let tasks finish, and count them as the whole of the current step."""
        del pendings

    def recall(self, name: str) -> Pending[Mapping[str, Array]] | None:
        """What an earlier attempt at this job kept under `name`."""
        del name
        return None

    def keep(self, name: str, as_arrays: Callable[..., Mapping[str, Array]], stage: object) -> None:
        """Offer `as_arrays(stage)` to later attempts. It is stored if it took long enough."""
        del name, as_arrays, stage

    def report(self, fraction: float, stage: str) -> None:
        del fraction, stage

    @contextmanager
    def step(self, share: float, stage: str | None = None) -> Iterator[None]:
        """Count the block as the next `share` of the enclosing step, for the progress bar."""
        outer = self._span
        length = min(share * outer.length, outer.start + outer.length - self._done)
        self._span = _Span(self._done, length, stage or outer.stage)
        self.advance(0)
        yield
        self.advance(1)
        self._span = outer

    def advance(self, fraction: float) -> None:
        """Say that this much of the current step is done."""
        self._done = max(self._done, self._span.start + fraction * self._span.length)
        self.report(self._done, self._span.stage)

    def map(
        self,
        function: Callable[..., list[T]],
        items: Sequence[Item],
        seconds_each: float,
        *shared: object,
    ) -> Pending[list[T]]:
        """Join the lists `function(batch, *shared)`, for batches of items that are worth a task."""
        seconds = len(items) * seconds_each
        n_batches = self.workers * ceil(seconds / (4 * TASK_SECONDS * self.workers))
        size = ceil(len(items) / n_batches) if seconds > TASK_SECONDS / 8 else len(items)
        starts = range(0, len(items), max(1, size))
        batches = [self.submit(function, items[start : start + size], *shared) for start in starts]
        if len(batches) == 1:
            return batches[0]
        self.wait(batches)
        return self.submit(_flatten, batches)

    def each(
        self,
        fit: Callable[..., Pending[T]],
        items: Sequence[Item],
        seconds_each: float,
        *shared: Pending[object],
    ) -> Pending[list[T]]:
        """`fit(runner, item, *shared)` for each: side by side if small, else one at a time."""
        if seconds_each < 4 * TASK_SECONDS:
            return self.map(_fit_inline, items, seconds_each, fit, *shared)
        fits = []
        for item in items:
            with self.step(1 / len(items)):
                fits.append(fit(self, item, *shared))
        return self.submit(list, fits)


class InlineRunner(Runner):
    """Runs each task at once, in the calling thread: for work that is too small to share out."""

    def submit(self, function: Callable[..., T], *arguments: object) -> Pending[T]:
        return Pending(function(*(resolve(argument) for argument in arguments)))

    def result(self, pending: Pending[T]) -> T:
        value: T = pending.handle
        return value


def is_pending(argument: object) -> bool:
    if isinstance(argument, list) and argument:
        return isinstance(argument[0], Pending)
    return isinstance(argument, Pending)


def resolve(argument: Any) -> Any:
    """A task's argument with handles in place of each `Pending`."""
    if not is_pending(argument):
        return argument
    return [part.handle for part in argument] if isinstance(argument, list) else argument.handle


def _flatten(batches: list[list[T]]) -> list[T]:
    return [value for batch in batches for value in batch]


def _fit_inline(items: Sequence[Item], fit: Callable[..., Pending[T]], *shared: object) -> list[T]:
    runner = InlineRunner()
    return [runner.result(fit(runner, item, *map(Pending, shared))) for item in items]

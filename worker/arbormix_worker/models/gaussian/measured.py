"""A Gaussian model made fit for measured rows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from arbormix_worker.arrays import Array, Bools, Floats, Indices, plain
from arbormix_worker.models.distribution import (
    Assignment,
    Distribution,
    EdgeList,
    Filled,
    Intervals,
    JointMoments,
    Moments,
    Total,
)
from arbormix_worker.models.gaussian import checks
from arbormix_worker.models.gaussian.calibration import Calibration
from arbormix_worker.models.gaussian.continuous import Continuous, merged, normal_reach
from arbormix_worker.models.gaussian.guard import Guard
from arbormix_worker.models.gaussian.ranks import Ranks
from arbormix_worker.models.gaussian.topology import Topology
from arbormix_worker.models.mixture import PIECE_VALUES

TOTAL_DRAWS = 4000
"""A sum under the rank transform has no closed form, and is judged from this many draws."""


@dataclass(frozen=True, eq=False)
class MeasuredModel(Distribution):
    """`core` models the values, or with `ranks` their scores. Answers are in the user's units.

    `topology` stands in for the edges of a core whose factors hide them.
    """

    layout: ClassVar[str] = "measured"

    core: Continuous
    guard: Guard | None = None
    calibration: Calibration | None = None
    ranks: Ranks | None = None
    topology: Topology | None = None

    def log_likelihood(self, rows: Floats) -> Floats:
        if self.ranks is None:
            return self.core.log_likelihood(rows)
        scores, log_slopes = self.ranks.scores(rows)
        result: Floats = self.core.log_likelihood(scores) + log_slopes.sum(axis=1)
        return result

    def marginals(self, evidence: Floats, targets: Indices | None = None) -> Floats | Moments:
        if self.ranks is None:
            return self.core.marginals(evidence, targets)
        (mean,), (variance,) = self.core.moments(self.scores(evidence[None]), self.ranks.moments)
        chosen, gaps = slice(None) if targets is None else targets, np.isnan(evidence)
        return Moments(np.where(gaps, mean, evidence)[chosen], np.sqrt(variance)[chosen])

    def joint(self, targets: Indices, evidence: Floats) -> Floats | JointMoments:
        if self.ranks is None:
            return self.core.joint(targets, evidence)
        shares, parts = self.core.joints(targets, self.scores(evidence[None])[0])
        mean, covariance = merged(shares, [self.ranks.joint(targets, part) for part in parts])
        return JointMoments(_filled(evidence[targets], mean), covariance)

    def impute(self, rows: Floats, *, robust: bool = True) -> Filled:
        trusted, wild = self.bound(rows, robust)
        if self.ranks is None:
            mean = self.core.impute(trusted).rows
        else:
            mean, _ = self.core.moments(self.scores(trusted), self.ranks.moments)
        return Filled(_filled(rows, self._limited(mean) if robust else mean), _listed(wild))

    def intervals(
        self, rows: Floats, level: float, *, robust: bool = True, calibrated: bool = True
    ) -> Intervals:
        trusted, wild = self.bound(rows, robust)
        mean, variance = self._core_for(calibrated).moments(self.scores(trusted))
        reach = normal_reach(level)
        if calibrated and self.calibration:
            reach = self.calibration.reach_of(level, np.isnan(rows).mean(axis=1))[:, None]
        width = reach * np.sqrt(variance)
        ends = (self._values(end) for end in (mean - width, mean + width))
        lower, upper = (_filled(rows, self._limited(end) if robust else end) for end in ends)
        return Intervals(lower, upper, _listed(wild))

    def total(
        self, weights: Floats, evidence: Floats, level: float, *, calibrated: bool = True
    ) -> Total:
        """Calibration holds only if wild readings are cut. As terms, they count as read."""
        (trusted,), (wild,) = self.bound(evidence[None], calibrated)
        if self.ranks is None:
            mean, sd, *ends = self._core_for(calibrated).total(weights, trusted, level)
        else:
            mean, sd, *ends = self._drawn_total(weights, trusted, level)
        cut, gaps = float(weights[wild] @ (evidence - trusted)[wild]), np.isnan(evidence)
        mean, ends = mean + cut, [end + cut for end in ends]
        if not (calibrated and self.calibration and self.guard and weights[gaps].any()):
            return Total(mean, sd, *ends)
        terms = (weights * self.guard.tree.scale)[gaps]
        factor = self.calibration.sum_factor(level, float(gaps.mean()), terms)
        limits = self.guard.limits if self.ranks is None else self.ranks.knots[:, [0, -1]].T
        with np.errstate(over="ignore"):
            extremes = np.sort(weights * np.where(gaps, limits, evidence), axis=0).sum(axis=1)
        lower, upper = np.clip(mean + factor * (np.array(ends) - mean), *extremes)
        return Total(mean, factor * sd, min(mean, float(lower)), max(mean, float(upper)))

    def anomalies(self, rows: Floats, *, robust: bool = True) -> Floats:
        """A wild reading is scored like any other, but is no evidence against the rest."""
        surprise, (_, wild) = self._surprise(rows), self.bound(rows, robust)
        if (doubted := wild.any(axis=1)).any():
            tame = self._surprise(np.where(wild, np.nan, rows)[doubted])
            surprise[doubted] = np.where(wild[doubted], surprise[doubted], tame)
        return surprise

    def most_probable(self, evidence: Floats) -> Assignment:
        found = self.core.most_probable(self.scores(evidence[None])[0])
        if self.ranks is None:
            return found
        row = _filled(evidence, self.ranks.values(found.row))
        return Assignment(row, float(self.log_likelihood(row[None])[0]), exact=False)

    def sample(self, n: int, evidence: Floats, rng: np.random.Generator) -> Floats:
        scores = self.core.sample(n, self.scores(evidence[None])[0], rng)
        return _filled(evidence, self._limited(self._values(scores)))

    def edges(self, tree: int | None = None) -> EdgeList:
        return (self.topology or self.core).edges(tree)

    def wild_readings(self, rows: Floats) -> Indices:
        return _listed(self.bound(rows)[1])

    def bound(self, rows: Floats, robust: bool = True) -> tuple[Floats, Bools]:
        """The rows with their wild readings cut, and where those are."""
        if robust and self.guard:
            return self.guard.bound(rows)
        return rows, np.zeros(rows.shape, bool)

    def scores(self, rows: Floats) -> Floats:
        """The rows as the core knows them."""
        return self.ranks.scores(rows)[0] if self.ranks else rows

    def to_arrays(self) -> dict[str, Array]:
        tuples = {"calibration": self.calibration, "ranks": self.ranks, "topology": self.topology}
        parts = {name: part._asdict() for name, part in tuples.items() if part}
        parts[self.core.layout] = self.core.to_arrays()
        parts["guard"] = self.guard.to_arrays() if self.guard else {}
        return {f"{part}-{name}": parts[part][name] for part in parts for name in parts[part]}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        parts = _split(arrays)
        (core,) = _cores(parts)
        return cls(
            core.from_arrays(parts[core.layout]),
            Guard.from_arrays(parts["guard"]) if "guard" in parts else None,
            Calibration(**parts["calibration"]) if "calibration" in parts else None,
            Ranks(**parts["ranks"]) if "ranks" in parts else None,
            Topology(**parts["topology"]) if "topology" in parts else None,
        )

    @classmethod
    def check_arrays(
        cls, arrays: Mapping[str, Array], n_variables: int, n_states: Indices | None
    ) -> None:
        parts = _split(arrays)
        cores = _cores(parts)
        checks.require(len(cores) == 1, "it must hold one Gaussian model")
        cores[0].check_arrays(parts.pop(cores[0].layout), n_variables, n_states)
        check_of = {
            "guard": Guard.check_arrays,
            "calibration": checks.check_calibration,
            "ranks": checks.check_ranks,
            "topology": checks.check_topology,
        }
        for name, part in parts.items():
            checks.require(name in check_of, f"it has the unknown part {name[:40]!r}")
            check_of[name](part, n_variables)

    def _core_for(self, calibrated: bool) -> Continuous:
        """Under ranks, totals come from the model's own draws, so intervals keep to it too."""
        return self.core.cross_validated if calibrated and self.ranks is None else self.core

    def _values(self, scores: Floats) -> Floats:
        return self.ranks.values(scores) if self.ranks else scores

    def _limited(self, values: Floats) -> Floats:
        return np.clip(values, *self.guard.limits) if self.guard else values

    def _surprise(self, rows: Floats) -> Floats:
        scores, log_slopes = self.ranks.scores(rows) if self.ranks else (rows, np.zeros(1))
        return self.core.anomalies(scores) - log_slopes

    def _drawn_total(self, weights: Floats, evidence: Floats, level: float) -> Total:
        rng = np.random.default_rng(0)
        pieces = np.array_split(range(TOTAL_DRAWS), 1 + TOTAL_DRAWS * len(weights) // PIECE_VALUES)
        sums = np.concatenate([self.sample(len(part), evidence, rng) @ weights for part in pieces])
        mean = self.impute(evidence[None], robust=False).rows[0] @ weights
        lower, upper = np.quantile(sums, [(1 - level) / 2, (1 + level) / 2])
        return Total(float(mean), float(sums.std()), float(lower), float(upper))


def _filled(readings: Floats, guesses: Floats) -> Floats:
    return np.ascontiguousarray(np.where(np.isnan(readings), guesses, readings))


def _listed(wild: Bools) -> Indices:
    return np.argwhere(wild).astype(np.int32)


def _split(arrays: Mapping[str, Array]) -> dict[str, dict[str, Array]]:
    parts: defaultdict[str, dict[str, Array]] = defaultdict(dict)
    for path, array in arrays.items():
        part, _, name = path.partition("-")
        parts[part][name] = plain(array)
    return dict(parts)


def _cores(parts: Mapping[str, object]) -> list[type[Continuous]]:
    return [core for core in Continuous.__subclasses__() if core.layout in parts]

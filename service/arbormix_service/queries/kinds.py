"""Every query. To add one, write its class and list it in `QUERIES`; its route follows."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from arbormix import answers
from arbormix.coding import Array, Coder, check_cells, slices
from arbormix.errors import InvalidInputError, LimitError
from arbormix.solvers import SolverOptions
from arbormix.wire import Message
from arbormix_service.console.query import Neighbourhood
from arbormix_service.queries import documents
from arbormix_service.queries.base import (
    PIECE_CELLS,
    Document,
    Names,
    OnEachRow,
    OnEvidence,
    OnRows,
    OnTargets,
    Query,
    Value,
    parts,
)
from arbormix_service.queries.given import Given
from arbormix_service.queries.walks import Diagnose, WalkSums
from arbormix_worker.evaluation import evaluate
from arbormix_worker.models.distribution import JointMoments, Moments
from arbormix_worker.models.gaussian.sparse.views import in_own_units
from arbormix_worker.models.model import Model

MAX_SAMPLE_CELLS = 250_000_000
MAX_JOINT_TARGETS = 1000

Level = Annotated[float, Field(gt=0, lt=1, description="The probability within the interval")]
Robust = Annotated[bool, Field(description="Bound the influence of wild readings")]
Calibrated = Annotated[bool, Field(description="Scale intervals as held-out rows call for")]
Seed = Annotated[int, Field(ge=0, lt=2**64)]


class LogLikelihood(OnEachRow):
    """The log-probability of each row, with unobserved variables summed out."""

    path, reply, table = "log-likelihood", documents.LogLikelihoods, "log_likelihood"

    def answer(self, model: Model, rows: Array) -> Message:
        return {"log_likelihood": model.distribution.log_likelihood(rows)}

    def present(self, coder: Coder, reply: Message) -> Document:
        def series(rows: slice, index: pd.Index) -> pd.Series:
            return pd.Series(reply["log_likelihood"][rows], index, name="log_likelihood")

        return {"log_likelihood": parts(reply, 1, series)}


class Impute(OnEachRow):
    """The rows, with each gap filled by its most probable state or its posterior mean."""

    path, reply, table = "impute", documents.FilledRows, "rows"
    keeps_readings = True
    robust: Robust = True

    def answer(self, model: Model, rows: Array) -> Message:
        return model.distribution.impute(rows, robust=self.robust)._asdict()

    def present(self, coder: Coder, reply: Message) -> Document:
        def frame(rows: slice, index: pd.Index) -> pd.DataFrame:
            readings = reply["readings"][rows] if "readings" in reply else None
            return answers.filled(coder, reply["rows"][rows], readings, index)

        return {"rows": parts(reply, len(coder.variables), frame), **_bounded(coder, reply)}


class Intervals(OnEachRow):
    """A central interval for each gap in rows of continuous variables."""

    path, reply = "intervals", documents.IntervalEnds
    level: Level = 0.9
    robust: Robust = True
    calibrated: Calibrated = True

    def answer(self, model: Model, rows: Array) -> Message:
        options = {"robust": self.robust, "calibrated": self.calibrated}
        return model.distribution.intervals(rows, self.level, **options)._asdict()

    def present(self, coder: Coder, reply: Message) -> Document:
        ends = {end: _decoded(coder, reply, end) for end in ("lower", "upper")}
        return ends | _bounded(coder, reply)


class Anomalies(OnEachRow):
    """The surprise of each reading given the others in its row, in nats."""

    path, reply, table = "anomalies", documents.Surprises, "surprise"
    robust: Robust = True

    def answer(self, model: Model, rows: Array) -> Message:
        wild = model.distribution.wild_readings(rows) if self.robust else None
        return {"surprise": model.distribution.anomalies(rows, robust=self.robust), "bounded": wild}

    def present(self, coder: Coder, reply: Message) -> Document:
        def frame(rows: slice, index: pd.Index) -> pd.DataFrame:
            return pd.DataFrame(reply["surprise"][rows], index, coder.variables.names)

        return {"surprise": parts(reply, len(coder.variables), frame), **_bounded(coder, reply)}


class Evaluate(OnRows):
    """Scores on held-out rows, beside simple baselines."""

    path, reply = "evaluate", documents.Scores
    seed: Seed = Field(0, description="Chooses the cells that are hidden")

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        result = evaluate(model, given.rows(slice(None)), self.seed)
        yield result._asdict() | {"n_rows": given.n_rows}

    def present(self, coder: Coder, reply: Message) -> Document:
        return {name: reply[name] for name in documents.Scores.model_fields}


class Marginals(OnTargets, SolverOptions):
    """The posterior of each target, or of every variable."""

    path, reply, table = "marginals", documents.Posteriors, "marginals"

    def is_short(self, given: Given, model_bytes: int) -> bool:
        return self.solver == "auto" and super().is_short(given, model_bytes)

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        evidence, targets = given.evidence(), given.targets()
        if self.solver == "auto":
            result = model.distribution.marginals(evidence, targets)
        else:
            gaussian = in_own_units(model.distribution, f"the solver {self.solver}")
            result = gaussian.marginals(evidence, targets, self)
        fields = result._asdict() if isinstance(result, Moments) else {"probability": result}
        yield fields | {"targets": targets}

    def present(self, coder: Coder, reply: Message) -> Document:
        return {"marginals": answers.marginals(coder, reply), "report": reply.get("report")}


class Joint(OnTargets):
    """The joint posterior of a few targets."""

    path, reply, table = "joint", documents.JointTable, "joint"
    searches = True

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        if (targets := given.targets()) is None:
            raise InvalidInputError("joint needs targets")
        if len(targets) > MAX_JOINT_TARGETS:
            raise LimitError(f"joint takes at most {MAX_JOINT_TARGETS:,} targets; use marginals")
        result = model.distribution.joint(targets, given.evidence())
        if isinstance(result, JointMoments):
            yield result._asdict() | {"targets": targets}
        else:
            yield {"probability": result.ravel(), "targets": targets}

    def present(self, coder: Coder, reply: Message) -> Document:
        return {"joint": answers.joint(coder, reply)}


class Total(OnEvidence):
    """The posterior of a weighted sum of continuous variables."""

    path, reply = "total", answers.Total
    weights: dict[str, Value] | Names | None = Field(
        None, description="Weights by variable, or variables that weigh 1 each"
    )
    level: Level = 0.9
    calibrated: Calibrated = True

    def arrays(self, coder: Coder) -> dict[str, Array]:
        weights = {} if self.weights is None else {"weights": coder.weights(self.weights)}
        return super().arrays(coder) | weights

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        own, evidence = model.distribution, given.evidence()
        total = own.total(given.weights(), evidence, self.level, calibrated=self.calibrated)
        wild = own.wild_readings(evidence[None])[:, 1].tolist() if self.calibrated else []
        yield total._asdict() | {"bounded": model.variables.names.take(wild).tolist()}

    def present(self, coder: Coder, reply: Message) -> Document:
        return reply


class MostProbable(OnEvidence):
    """The values of all variables that are most probable together."""

    path, reply = "most-probable", answers.MostProbable
    searches = True

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        yield model.distribution.most_probable(given.evidence())._asdict()

    def present(self, coder: Coder, reply: Message) -> Document:
        return vars(answers.most_probable(coder, reply))


class Sample(OnEvidence):
    """Independent rows that agree with the evidence."""

    path, reply, table = "sample", documents.SampledRows, "rows"
    n: int = Field(1, ge=0, description="The number of rows")
    seed: Seed | None = Field(None, description="Fixes the rows")

    def n_rows(self, given: Given) -> int:
        return self.n

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        check_cells(self.n, given.n_variables, MAX_SAMPLE_CELLS, "a sample")
        evidence, rng = given.evidence(), np.random.default_rng(self.seed)
        for part in slices(self.n, given.n_variables, PIECE_CELLS):
            rows = model.distribution.sample(part.stop - part.start, evidence, rng)
            yield {"rows": rows, "n_rows": self.n}

    def present(self, coder: Coder, reply: Message) -> Document:
        return {"rows": _decoded(coder, reply, "rows")}


class Edges(Query):
    """The edges of all trees, or of one."""

    path, reply, table = "edges", documents.EdgeTable, "edges"
    tree: int | None = Field(None, ge=0, lt=2**31, description="One tree, counting from 0")

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        yield model.distribution.edges(self.tree)._asdict()

    def present(self, coder: Coder, reply: Message) -> Document:
        return {"edges": answers.edges(coder, reply)}


QUERIES: tuple[type[Query], ...] = (
    LogLikelihood,
    Marginals,
    Joint,
    Impute,
    Intervals,
    Total,
    MostProbable,
    Sample,
    Anomalies,
    Edges,
    Neighbourhood,
    Evaluate,
    Diagnose,
    WalkSums,
)


def _decoded(coder: Coder, reply: Message, name: str) -> Iterator[pd.DataFrame]:
    width = len(coder.variables)
    return parts(reply, width, lambda rows, index: coder.decode(reply[name][rows], index))


def _bounded(coder: Coder, reply: Message) -> Document:
    return {"bounded": answers.bounded(coder, reply, answers.row_index(reply))}

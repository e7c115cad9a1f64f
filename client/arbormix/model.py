"""A model in the service, and the questions that it answers."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from arbormix import answers, notebook
from arbormix.coding import Array, Coder, Unknown, as_names, as_table
from arbormix.errors import ArbormixError, InvalidInputError
from arbormix.neighbourhood import Neighbourhood
from arbormix.reading import ReaderOptions
from arbormix.schemas import ModelRecord, validated
from arbormix.sending import table_body
from arbormix.solvers import Diagnosis, Solver, SolverOptions
from arbormix.transport import Transport
from arbormix.wire import PACKED, WARNING_HEADER, Message, VariablesDocument, pack, unpack
from arbormix.writing import write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Evidence: TypeAlias = "Mapping[Any, Any] | pd.Series | None"
Rows: TypeAlias = "pd.DataFrame | Array | Sequence[Any] | str | os.PathLike[str]"

_STREAMED_BYTES = 1 << 20


class Model:
    """A learned or imported model. Logarithms are natural.

    `evidence` maps variables to values. `rows` is a DataFrame, an array in the order of
    `variables`, a list of mappings, or a file, which takes the reader options of `upload`. NaN,
    None or an absent column is unobserved. A value outside its variable's states is refused,
    unless `unknown="missing"` makes it unobserved too.
    """

    def __init__(self, transport: Transport, record: ModelRecord) -> None:
        self._transport = transport
        self._path = f"/v1/models/{record.id}"
        self.record = record
        self.id = record.id
        self.name = record.name
        self.kind = record.kind
        self.method = record.method
        self.n_variables = record.n_variables
        self.info = record.info

    def __repr__(self) -> str:
        return f"<Model {self.id}: {self.method}, {self.n_variables:,} {self.kind} variables>"

    def _repr_html_(self) -> str | None:
        try:
            tree = self.neighbourhood().picture
        except ArbormixError:  # The client is closed, say. The notebook then shows `repr`.
            return None
        about = f"{self.method}, {self.n_variables:,} {self.kind} variables"
        return notebook.document(f"Model {self.name or self.id}: {about}", notebook.picture(tree))

    @property
    def variables(self) -> list[str]:
        return list(self._coder.variables.names.tolist())

    def states(self, variable: Any) -> list[Any]:
        """The states of a discrete variable. Those of a binned one are typical of its bins."""
        if not self._coder.discrete:
            raise InvalidInputError("the variables of a continuous model have no states")
        return list(self._coder.states_of(self._coder.indices([variable]))[1].tolist())

    def log_likelihood(self, rows: Rows, *, unknown: Unknown = "error", **reader: Any) -> Array:
        """The log-probability of each row, with unobserved variables summed out."""
        reply, _ = self._ask_rows("log-likelihood", rows, reader, unknown=unknown)
        return np.asarray(reply["log_likelihood"])

    def marginals(
        self,
        evidence: Evidence = None,
        targets: Iterable[Any] | None = None,
        *,
        solver: Solver = "auto",
        unknown: Unknown = "error",
        **options: Any,
    ) -> pd.DataFrame:
        """Each target's posterior: `variable, state, probability`, or `variable, mean, sd`.

        A sparse Gaussian model takes a `solver`, with the `options` of `solvers.SolverOptions`.
        Its `attrs["report"]` tells how it was solved, and the error of any inexact variances.
        """
        chosen = validated(SolverOptions, {"solver": solver, **options})
        fields = {"targets": self._indices(targets), **chosen.model_dump(exclude_defaults=True)}
        reply = self._ask_given("marginals", evidence, unknown, **fields)
        frame = answers.marginals(self._coder, reply)
        if "report" in reply:
            frame.attrs["report"] = reply["report"]
        return frame

    def joint(
        self, targets: Iterable[Any], evidence: Evidence = None, *, unknown: Unknown = "error"
    ) -> pd.DataFrame:
        """A column for each target, then `probability`; or `variable, mean`, then covariances."""
        reply = self._ask_given("joint", evidence, unknown, targets=self._indices(targets))
        return answers.joint(self._coder, reply)

    def impute(
        self, rows: Rows, *, robust: bool = True, unknown: Unknown = "error", **reader: Any
    ) -> pd.DataFrame:
        """All variables, with each gap filled by its most probable state or posterior mean.

        `attrs["bounded"]` lists the (row, variable) of wild readings whose influence was cut.
        """
        reply, index = self._ask_rows("impute", rows, reader, robust=robust, unknown=unknown)
        frame = answers.filled(self._coder, reply["rows"], reply.get("readings"), index)
        return self._reported(frame, reply)

    def intervals(
        self,
        rows: Rows,
        level: float = 0.9,
        *,
        robust: bool = True,
        calibrated: bool = True,
        unknown: Unknown = "error",
        **reader: Any,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper ends of a central interval for each gap, shaped like `impute`."""
        options = {"level": level, "robust": robust, "calibrated": calibrated, "unknown": unknown}
        reply, index = self._ask_rows("intervals", rows, reader, **options)
        lower, upper = (self._coder.decode(reply[end], index) for end in ("lower", "upper"))
        return self._reported(lower, reply), self._reported(upper, reply)

    def total(
        self,
        weights: "Mapping[Any, float] | pd.Series | Iterable[str]",
        evidence: Evidence = None,
        level: float = 0.9,
        *,
        calibrated: bool = True,
        unknown: Unknown = "error",
    ) -> answers.Total:
        """The posterior of a weighted sum of continuous variables. Names alone weigh 1 each."""
        options = {"weights": self._coder.weights(weights), "calibrated": calibrated}
        return answers.Total(**self._ask_given("total", evidence, unknown, level=level, **options))

    def most_probable(
        self, evidence: Evidence = None, *, unknown: Unknown = "error"
    ) -> answers.MostProbable:
        """The values of all variables that are most probable together."""
        reply = self._ask_given("most-probable", evidence, unknown)
        return answers.most_probable(self._coder, reply)

    def sample(
        self,
        n: int,
        evidence: Evidence = None,
        seed: int | None = None,
        *,
        unknown: Unknown = "error",
    ) -> pd.DataFrame:
        """`n` independent rows that agree with the evidence. A seed fixes them."""
        reply = self._ask_given("sample", evidence, unknown, n=n, seed=seed)
        return self._coder.decode(reply["rows"])

    def anomalies(
        self, rows: Rows, *, robust: bool = True, unknown: Unknown = "error", **reader: Any
    ) -> pd.DataFrame:
        """The surprise of each reading given the others in its row, in nats; NaN in the gaps.

        `attrs["bounded"]` is as in `impute`.
        """
        reply, index = self._ask_rows("anomalies", rows, reader, robust=robust, unknown=unknown)
        frame = pd.DataFrame(reply["surprise"], index, self._coder.variables.names, copy=False)
        if isinstance(rows, pd.DataFrame):
            given = as_names(rows.columns)
            frame = frame[given[given.isin(frame.columns)]]
        return self._reported(frame, reply)

    def edges(self, tree: int | None = None) -> pd.DataFrame:
        """`source, target, weight, support` for the edges of all trees, or of one.

        `weight` is mutual information in nats; `support` is the weight of the trees that hold it.
        """
        return answers.edges(self._coder, self._ask("edges", tree=tree))

    def neighbourhood(
        self,
        around: Iterable[Any] | None = None,
        evidence: Evidence = None,
        *,
        size: int | None = None,
        depth: int | None = None,
        unknown: Unknown = "error",
    ) -> Neighbourhood:
        """The tree around one variable or several, with posteriors. A notebook draws it.

        It has at most `size` variables (16), within `depth` edges (4) of those in `around`.
        By default it is around a variable with many strong branches.
        """
        fields = {"targets": self._indices(around), "size": size, "depth": depth}
        row = None if evidence is None else self._coder.encode_evidence(evidence, unknown)
        return Neighbourhood(**self._ask("neighbourhood", evidence=row, **fields))

    def plot(
        self, around: Iterable[Any] | None = None, evidence: Evidence = None, **options: Any
    ) -> "Figure":
        """A matplotlib figure of `neighbourhood`, whose options it takes."""
        return self.neighbourhood(around, evidence, **options).plot()

    def evaluate(
        self, rows: Rows, *, seed: int = 0, unknown: Unknown = "error", **reader: Any
    ) -> answers.Evaluation:
        """Scores on held-out rows beside simple baselines. `seed` chooses the cells to hide."""
        reply, _ = self._ask_rows("evaluate", rows, reader, seed=seed, unknown=unknown)
        return answers.evaluation(reply)

    def diagnose(self, *, limit_radius: bool = False) -> Diagnosis:
        """Whether belief propagation can be trusted on a sparse Gaussian model, or on one tree."""
        return Diagnosis(**self._ask("diagnose", limit_radius=limit_radius)["diagnosis"])

    def walk_sums(
        self, source: Any, target: Any, length: int = 20, evidence: Evidence = None
    ) -> pd.DataFrame:
        """One covariance of a walk-summable model, split by the length of the walks.

        Gives `length, walk_sum, total, bound`: `total` is within `bound` of `attrs["covariance"]`.
        """
        ends = {"source": str(source), "target": str(target), "length": length}
        return answers.walk_sums(self._ask_given("walk-sums", evidence, "error", **ends))

    def export(self, path: str | os.PathLike[str], *, tree: int | None = None) -> Path:
        """Write the model in the format of the path's suffix.

        `.zip` is the whole model, for `Client.import_model`. `.graphml` is its edges. `.bif` and
        `.uai` hold one tree: the first, or number `tree`. `.bif.zip` and `.uai.zip` hold them all.
        `.mtx` is the precision matrix of a sparse Gaussian model, or of one Gaussian tree.
        """
        target = Path(path).expanduser()
        suffixes = [suffix.lower() for suffix in target.suffixes[-2:]]
        if suffixes[:1] not in ([".bif"], [".uai"]) or suffixes[-1] != ".zip":
            suffixes = suffixes[-1:]
        params = {"format": "".join(suffixes)[1:], "tree": tree}
        with self._transport.stream("GET", f"{self._path}/export", params=params) as response:
            write_whole(target, response.iter_bytes())
        if WARNING_HEADER in response.headers:
            warnings.warn(response.headers[WARNING_HEADER], stacklevel=2)
        return target

    def delete(self) -> None:
        self._transport.request("DELETE", self._path)

    @cached_property
    def _coder(self) -> Coder:
        document = self._transport.record(VariablesDocument, "GET", f"{self._path}/variables")
        return Coder(document.variables())

    def _indices(self, targets: Iterable[Any] | None) -> Array | None:
        return None if targets is None else self._coder.indices(targets)

    def _reported(self, frame: pd.DataFrame, reply: Message) -> pd.DataFrame:
        frame.attrs["bounded"] = answers.bounded(self._coder, reply, frame.index)
        return frame

    def _ask(self, query: str, **message: Any) -> Message:
        if "rows" in message and message["rows"].nbytes > _STREAMED_BYTES:
            return self._post(query, PACKED, content=lambda: pack(message))
        return self._post(query, PACKED, content=b"".join(pack(message)))

    def _ask_given(self, query: str, evidence: Evidence, unknown: Unknown, **rest: Any) -> Message:
        return self._ask(query, evidence=self._coder.encode_evidence(evidence, unknown), **rest)

    def _ask_rows(
        self, query: str, rows: Rows, reader: dict[str, Any], **options: Any
    ) -> tuple[Message, pd.Index]:
        """The reply, and the labels of its rows."""
        if isinstance(rows, str | os.PathLike):
            reply = self._ask_file(query, rows, reader, options)
            return reply, answers.row_index(reply)
        table = as_table(rows)
        # Columns that the model lacks may label the rows; the reader decides, as in an upload.
        if reader or (isinstance(rows, pd.DataFrame) and not self._coder.knows(rows.columns)):
            reply = self._ask_file(query, table, reader, options)
            if reader.get("long") or reader.get("transpose"):
                return reply, answers.row_index(reply)
        else:
            matrix = self._coder.encode_rows(table, options["unknown"])
            reply = self._ask(query, rows=matrix, **options)
            if query == "impute":
                reply["readings"] = self._coder.readings(table)
        return reply, getattr(table, "index", pd.RangeIndex(len(table)))

    def _ask_file(self, query: str, data: Any, reader: dict[str, Any], options: Message) -> Message:
        params, body = validated(ReaderOptions, reader).to_query() | options, table_body(data)
        return self._post(query, "application/octet-stream", params=params, content=body.__iter__)

    def _post(self, query: str, media_type: str, **request: Any) -> Message:
        headers = {"Content-Type": media_type, "Accept": PACKED}
        response = self._transport.request(
            "POST", f"{self._path}/{query}", headers=headers, **request
        )
        return unpack(response.content)


def import_model(transport: Transport, path: str | os.PathLike[str]) -> Model:
    """Store the model in a .zip that `Model.export` wrote."""
    body = table_body(Path(path))
    request = {"params": {"name": Path(path).stem[:200]}, "content": body.__iter__}
    return Model(transport, transport.record(ModelRecord, "POST", "/v1/models", **request))

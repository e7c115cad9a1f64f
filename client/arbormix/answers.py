"""Answers as users see them, built from replies that speak in indices and codes.

The client calls these on a packed reply, and the service calls them to write JSON and CSV.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from arbormix import notebook
from arbormix.coding import Array, Coder
from arbormix.pictures.scores import draw_scores
from arbormix.wire import Message

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Total:
    """The posterior of a weighted sum, with a central interval.

    `bounded` names the wild readings in the evidence whose influence was cut.
    """

    mean: float
    sd: float
    lower: float
    upper: float
    bounded: list[str]


@dataclass(frozen=True)
class MostProbable:
    """A value for every variable, and the log-probability of them all, evidence included.

    `exact` is False when a search found the assignment and could not prove it the best.
    """

    assignment: dict[str, Any]
    log_probability: float
    exact: bool


@dataclass(frozen=True)
class Evaluation:
    """`scores` has a row for the model and for each baseline; `summary` says which did best."""

    scores: pd.DataFrame = field(compare=False)
    summary: str
    n_rows: int

    def __repr__(self) -> str:
        return f"{self.scores.to_string()}\n{self.summary}"

    def _repr_html_(self) -> str:
        drawn = notebook.picture(draw_scores(self.scores.to_dict("index")))
        title = f"Scores on {self.n_rows:,} rows"
        return notebook.document(title, drawn, notebook.paragraph(self.summary))

    def plot(self) -> "Figure":
        """A matplotlib figure of the scores."""
        from arbormix.pictures.figures import to_figure

        return to_figure(draw_scores(self.scores.to_dict("index")))


def marginals(coder: Coder, reply: Message) -> pd.DataFrame:
    names = coder.variables.names
    targets = reply["targets"] if "targets" in reply else np.arange(len(names))
    if not coder.discrete:
        columns = {"variable": names.take(targets), "mean": reply["mean"], "sd": reply["sd"]}
    else:
        owners, states = coder.states_of(targets)
        columns = {
            "variable": names.take(owners),
            "state": states,
            "probability": reply["probability"],
        }
    return pd.DataFrame(columns, copy=False)


def joint(coder: Coder, reply: Message) -> pd.DataFrame:
    """Discrete: a row for each combination of states. Continuous: means, then covariances."""
    targets = reply["targets"]
    names = coder.variables.names.take(targets)
    if not coder.discrete:
        frame = pd.DataFrame(reply["covariance"], columns=names)
        frame.insert(0, unused("mean", names), reply["mean"])
        frame.insert(0, unused("variable", names), names)
        return frame
    columns, run = {}, len(reply["probability"])
    for name, target in zip(names, targets, strict=True):
        _, states = coder.states_of(np.array([target]))
        run //= len(states)
        columns[name] = states[np.arange(len(reply["probability"])) // run % len(states)]
    return pd.DataFrame(columns | {unused("probability", names): reply["probability"]})


def edges(coder: Coder, reply: Message) -> pd.DataFrame:
    ends = {end: coder.variables.names.take(reply[end]) for end in ("source", "target")}
    return pd.DataFrame(ends | {"weight": reply["weight"], "support": reply["support"]})


def walk_sums(reply: Message) -> pd.DataFrame:
    sums = reply["walk_sum"]
    columns = {"length": np.arange(len(sums)), "walk_sum": sums, "total": sums.cumsum()}
    frame = pd.DataFrame(columns | {"bound": reply["bound"]})
    frame.attrs["covariance"] = reply["covariance"]
    return frame


def most_probable(coder: Coder, reply: Message) -> MostProbable:
    values = coder.values(reply["row"]).tolist()
    assignment = dict(zip(coder.variables.names.tolist(), values, strict=True))
    return MostProbable(assignment, float(reply["log_probability"]), reply["exact"])


def evaluation(reply: Message) -> Evaluation:
    scores = pd.DataFrame.from_dict(reply["scores"], orient="index").astype(float)
    return Evaluation(scores.rename_axis("scored"), reply["summary"], reply["n_rows"])


def filled(coder: Coder, rows: Array, readings: Array | None, index: Any) -> pd.DataFrame:
    """Imputed rows. The `readings` of binned variables stay as given, not as their bins."""
    frame = coder.decode(rows, index)
    if readings is None:
        return frame
    binned = frame.iloc[:, coder.binned]
    kept = np.where(np.isnan(readings), binned.to_numpy(), readings)
    restored = pd.DataFrame(kept, frame.index, binned.columns)
    return pd.concat([frame.drop(columns=binned.columns), restored], axis=1)[frame.columns]


def bounded(coder: Coder, reply: Message, index: pd.Index) -> list[tuple[Any, str]]:
    """The row label and the variable of each reading whose influence was cut."""
    rows, variables = reply["bounded"][:].T
    names = coder.variables.names.take(variables)
    return list(zip(index.take(rows).tolist(), names.tolist(), strict=True))


def row_index(reply: Message) -> pd.Index:
    """The labels that a file gave its rows, or else their numbers."""
    if "labels" not in reply:
        return pd.RangeIndex(reply["n_rows"])
    return pd.Index(reply["labels"], reply["label_type"], name=reply.get("label_name"))


def labelled(index: pd.Index | None) -> Message:
    """The fields of a reply from which `row_index` rebuilds the labels."""
    if index is None:
        return {}
    labels = index.astype(object).where(index.notna(), None).tolist()
    return {"labels": labels, "label_type": str(index.dtype), "label_name": index.name}


def unused(name: str, taken: Collection[str]) -> str:
    """The name of an added column, which must not be that of a variable."""
    while name in taken:
        name += "_"
    return name

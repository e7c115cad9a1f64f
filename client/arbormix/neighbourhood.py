"""The part of a model's tree around a few variables, with their posteriors."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from arbormix.pictures.marks import Picture
from arbormix.pictures.svg import to_svg
from arbormix.variables import State

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEVEL = 0.9


class _Numbers(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Chance(_Numbers):
    state: State
    label: str = Field(description="The state as text, or the range of a bin")
    probability: float
    prior: float = Field(description="The probability without the evidence")


class Interval(_Numbers):
    """The mean, and a central 90% interval."""

    mean: float
    lower: float
    upper: float


class Link(_Numbers):
    """An edge, as one of its ends sees it."""

    variable: str = Field(description="The other end")
    weight: float = Field(description="Mutual information, in nats")
    support: float = Field(description="The mixture weight of the trees that hold the edge")


class Node(_Numbers):
    """A discrete variable has `states`, and a continuous one `posterior` and `prior`."""

    variable: str
    parent: int | None = Field(description="The index of the node that it was reached from")
    n_beyond: int = Field(description="Its neighbours in the tree that are not among the nodes")
    n_edges: int = Field(description="Its edges in the whole model")
    edges: list[Link] = Field(description="The strongest of them, and that to its parent")
    observed: bool
    binned: bool = False
    states: list[Chance] = []
    posterior: Interval | None = None
    prior: Interval | None = None


class Neighbourhood(BaseModel):
    """`nodes` has the chosen variables first, and each parent before its children."""

    nodes: list[Node]
    picture: Picture

    def __repr__(self) -> str:
        return f"<Neighbourhood of {self.nodes[0].variable!r}: {len(self.nodes)} variables>"

    __str__ = __repr__

    def _repr_svg_(self) -> str:
        return to_svg(self.picture)

    def plot(self) -> "Figure":
        from arbormix.pictures.figures import to_figure

        return to_figure(self.picture)

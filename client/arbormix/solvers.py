"""The solvers of sparse Gaussian models, their options, and what `diagnose` tells."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Schedule = Literal["sequential", "parallel"]
Solver = Literal["auto", "direct", "gabp", "walk_sum", "feedback", "probing"]

MAX_LENGTH = 1_000_000

_PROPAGATION = {"schedule", "damping", "tolerance", "max_sweeps"}
_TAKEN: dict[Solver, set[str]] = {
    "gabp": _PROPAGATION | {"loading"},
    "feedback": _PROPAGATION | {"feedback_nodes"},
    "walk_sum": {"length", "tolerance"},
    "probing": {"colours"},
}


class SolverOptions(BaseModel):
    """How `marginals` solves a sparse Gaussian model or a single Gaussian tree."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    solver: Solver = Field("auto", description="auto, direct, gabp, walk_sum, feedback or probing")
    schedule: Schedule = Field("sequential", description="Of messages: sequential or parallel")
    damping: float = Field(0, ge=0, lt=1, description="The share of each old message that stays")
    loading: Annotated[float, Field(ge=0, le=1e6)] | Literal["auto"] = Field(
        0, description="Added to the unit diagonal in gabp's double loop, or auto"
    )
    tolerance: float = Field(1e-10, ge=1e-15, lt=1, description="Of the relative residual")
    max_sweeps: int | None = Field(None, ge=1, description="Else as many as are affordable")
    length: int | None = Field(None, ge=0, le=MAX_LENGTH, description="Of the longest walks")
    feedback_nodes: int | None = Field(None, ge=0, description="Else enough to cut every cycle")
    colours: int = Field(64, ge=1, le=4096, description="Solves that probing makes")

    @model_validator(mode="after")
    def _refuse_unused(self) -> Self:
        for name, field in SolverOptions.model_fields.items():
            if name != "solver" and getattr(self, name) != field.default:
                takers = [solver for solver, taken in _TAKEN.items() if name in taken]
                if self.solver not in takers:
                    raise ValueError(f"{name} is an option of solver {' or '.join(takers)}")
        return self


class Diagnosis(BaseModel):
    """Whether belief propagation can be trusted on a Gaussian model. None means undecided.

    R holds the partial correlations, and `spectral_radius` is that of |R|. The bounds are proven,
    rounding included. `limit_radius`, the computation tree's, is found only on request.
    """

    model_config = ConfigDict(frozen=True)

    valid: bool | None
    walk_summable: bool | None
    pairwise_normalizable: bool | None
    forest: bool
    attractive: bool
    non_frustrated: bool
    diagonally_dominant: bool
    spectral_radius: float
    spectral_radius_bounds: tuple[float, float]
    limit_radius: float | None = None
    limit_radius_bounds: tuple[float, float] | None = None
    n_variables: int
    n_edges: int
    summary: str = Field(description="What follows for means and for variances, in words")

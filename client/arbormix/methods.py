"""The learning methods and their options, as `POST /v1/jobs` takes them."""

from math import ceil, log
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo

Trees = Annotated[int, Field(ge=1, le=2000, description="Bootstrap trees in the mixture")]
Components = Annotated[int, Field(ge=1, le=256, description="Components that EM mixes")]
Level = Annotated[float, Field(gt=0, le=1, description="Level of a test of independence")]


def _range_of(field: FieldInfo) -> str | None:
    """In words, if the field has two bounds."""
    words = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
    bounds = [
        f"{word} {getattr(bound, kind):,}"
        for kind, word in words.items()
        for bound in field.metadata
        if hasattr(bound, kind)
    ]
    return " and ".join(bounds) if len(bounds) == 2 else None


class Options(BaseModel):
    """What every method takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    kinds: ClassVar[tuple[str, ...]] = ("discrete", "continuous")

    method: str
    seed: int = Field(0, ge=0, lt=2**63, description="Fixes the model, on any cluster")
    pseudocount: float = Field(1.0, ge=0, le=10**6, description="Added to each count (discrete)")
    transform: Literal["rank"] | None = Field(None, description="Model ranks (continuous)")

    @model_validator(mode="wrap")
    @classmethod
    def _state_ranges(cls, fields: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Pydantic names only the bound that was crossed."""
        try:
            return validate(fields)
        except ValidationError as error:
            for fault in error.errors():
                if fault["type"].startswith(("greater_than", "less_than")):
                    name = str(fault["loc"][0])
                    if allowed := _range_of(cls.model_fields[name]):
                        raise ValueError(f"{name} must be {allowed}") from None
            raise


class Auto(Options):
    """Choose the method and its options on held-out rows."""

    method: Literal["auto"] = "auto"
    pseudocount: float | None = Field(  # type: ignore[assignment]
        None, ge=0, le=10**6, description="Added to each count (discrete); else chosen"
    )
    budget: int | None = Field(None, ge=1, le=1000, description="Candidates to try; else by size")


class ChowLiu(Options):
    """The one spanning tree of greatest mutual information."""

    method: Literal["chow_liu"] = "chow_liu"


class Forest(Options):
    """The forest of greatest mutual information, less a penalty for each edge."""

    method: Literal["forest"] = "forest"
    penalty: Annotated[float, Field(ge=0)] | Literal["bic", "held_out"] = Field(
        "held_out", description="Mutual information that an edge must pass, or how to choose it"
    )


class Bagged(Options):
    """One Chow-Liu tree for each bootstrap replicate."""

    method: Literal["bagged"] = "bagged"
    trees: Trees = 20
    parameters: Literal["full", "bootstrap"] = "full"


class Skeleton(Options):
    """Bootstrap trees within the pairs that one scan finds dependent."""

    method: Literal["skeleton"] = "skeleton"
    trees: Trees = 20
    alpha: Level = 0.05
    neighbours: int = Field(16, ge=1, le=4096, description="Candidate edges kept a variable")


class RandomEdges(Options):
    """Each tree is the best forest on its own random pairs."""

    method: Literal["random_edges"] = "random_edges"
    trees: Trees = 20
    edges: int | None = Field(None, ge=1, description="Pairs scored a tree; else p·ln p")

    def n_pairs(self, n_variables: int) -> int:
        wanted = self.edges or ceil(n_variables * log(n_variables))
        return min(wanted, n_variables * (n_variables - 1) // 2)


class Clustered(Options):
    """Each tree is the best forest on the pairs within and between neighbouring clusters."""

    method: Literal["clustered"] = "clustered"
    trees: Trees = 20
    cluster_alpha: Level = 0.005
    neighbour_alpha: Level = 0.05

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.cluster_alpha > self.neighbour_alpha:
            raise ValueError(
                f"cluster_alpha must be in (0, {self.neighbour_alpha}], as neighbour_alpha is that"
            )
        return self


class Em(Options):
    """Meilă and Jordan's mixture of trees, by expectation-maximisation."""

    method: Literal["em"] = "em"
    components: Components = 3


class TwoLevel(Options):
    """An EM mixture in which each tree is replaced by bagged trees."""

    method: Literal["two_level"] = "two_level"
    components: Components = 3
    trees: Trees = 10


class Patchwork(Options):
    """Bootstrap trees that are mixed block by block."""

    kinds = ("discrete",)

    method: Literal["patchwork"] = "patchwork"
    trees: Trees = 20
    block_size: int = Field(400, ge=2, le=10**9, description="About this many variables a block")
    width: int = Field(1, ge=1, le=12, description="The most that a block's treewidth may be")


class Treewidth(Options):
    """Networks with several parents a variable, and exact inference."""

    kinds = ("discrete",)

    method: Literal["treewidth"] = "treewidth"
    pseudocount: float = Field(0.5, ge=0, le=10**6, description="Added to each count")
    width: int = Field(5, ge=1, le=12, description="The most that the treewidth may be")
    components: Components = 1
    trees: Trees = 1


class Committee(Options):
    """The average of several mixtures that have one network for each latent class."""

    kinds = ("discrete",)

    method: Literal["committee"] = "committee"
    pseudocount: float = Field(0.1, ge=0, le=10**6, description="Added to each count")
    components: Components = 8
    runs: int = Field(10, ge=1, le=100, description="Mixtures that are averaged")
    width: int = Field(4, ge=1, le=12, description="The most that the treewidth may be")


class FactorTree(Options):
    """Latent factors plus a Gaussian forest."""

    kinds = ("continuous",)

    method: Literal["factor_tree"] = "factor_tree"
    factors: int | None = Field(None, ge=0, le=4096, description="Else chosen on held-out rows")


class Pooled(Options):
    """The average of the precision matrices of bagged Gaussian trees."""

    kinds = ("continuous",)

    method: Literal["pooled"] = "pooled"
    trees: Trees = 20


Method = Annotated[
    Auto
    | ChowLiu
    | Forest
    | Bagged
    | Skeleton
    | RandomEdges
    | Clustered
    | Em
    | TwoLevel
    | Patchwork
    | Treewidth
    | Committee
    | FactorTree
    | Pooled,
    Field(discriminator="method"),
]

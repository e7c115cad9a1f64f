"""The learning methods and their options, as `POST /v1/jobs` takes them."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

Trees = Annotated[int, Field(ge=1, le=2000, description="Bootstrap trees in the mixture")]
Level = Annotated[float, Field(gt=0, le=1, description="Level of a test of independence")]


class Options(BaseModel):
    """What every method takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    kinds: ClassVar[tuple[str, ...]] = ("discrete", "continuous")

    method: str
    seed: int = Field(0, ge=0, lt=2**63, description="Fixes the model, on any cluster")
    pseudocount: float = Field(1.0, ge=0, le=1e6, description="Added to each count (discrete)")
    transform: Literal["rank"] | None = Field(None, description="Model ranks (continuous)")


class Auto(Options):
    """Choose the method and its options on held-out rows."""

    method: Literal["auto"] = "auto"


class ChowLiu(Options):
    """The one spanning tree of greatest mutual information."""

    method: Literal["chow_liu"] = "chow_liu"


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


Method = Annotated[Auto | ChowLiu | Bagged | Skeleton, Field(discriminator="method")]

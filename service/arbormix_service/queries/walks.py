"""The queries that only a Gaussian with a sparse precision matrix answers."""

from collections.abc import Iterator

from pydantic import Field

from arbormix import answers
from arbormix.coding import Coder
from arbormix.solvers import MAX_LENGTH
from arbormix.wire import Message
from arbormix_service.queries import documents
from arbormix_service.queries.base import Document, OnEvidence, Query
from arbormix_service.queries.given import Given
from arbormix_worker.models.gaussian.sparse.views import in_own_units, sparse_view
from arbormix_worker.models.model import Model


class Diagnose(Query):
    """Whether belief propagation can be trusted on the model."""

    path, reply = "diagnose", documents.Diagnosed
    searches = True
    limit_radius: bool = Field(False, description="Also find that of the computation tree")

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        gaussian = sparse_view(model.distribution, "diagnose").gaussian
        yield {"diagnosis": gaussian.diagnose(with_limit=self.limit_radius).model_dump()}

    def present(self, coder: Coder, reply: Message) -> Document:
        return reply


class WalkSums(OnEvidence):
    """The covariance of two variables, split by the length of the walks between them."""

    path, reply, table = "walk-sums", documents.WalkSums, "walks"
    searches = True
    source: str
    target: str
    length: int = Field(20, ge=0, le=MAX_LENGTH, description="Of the longest walks")

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        gaussian = in_own_units(model.distribution, "walk-sums")
        source, target = (given.coder.indices([name])[0] for name in (self.source, self.target))
        yield gaussian.walk_sums(source, target, self.length, given.evidence())._asdict()

    def present(self, coder: Coder, reply: Message) -> Document:
        return {"walks": answers.walk_sums(reply), "covariance": reply["covariance"]}

"""The kinds of distribution that can be stored, by the names of their layouts."""

from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.distribution import Distribution

LAYOUTS: dict[str, type[Distribution]] = {DiscreteMixture.layout: DiscreteMixture}

"""The choice of pair scorer by the kind of table."""

from arbormix_worker.pairs.discrete import DiscreteBlock
from arbormix_worker.pairs.gaussian import GaussianBlock
from arbormix_worker.pairs.planes import pack
from arbormix_worker.pairs.scorer import Block
from arbormix_worker.table import Table


def block_of(table: Table) -> Block:
    if table.n_states is None:
        return GaussianBlock(table.values)
    return DiscreteBlock(pack(table.values, table.n_states), table.n_rows)

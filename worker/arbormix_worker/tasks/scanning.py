"""The graph of a pair scan: waves of tile tasks, each followed by merge tasks.

The merges hand later tiles the floors that they have reached, so they score and return ever less.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise, repeat
from math import ceil

from arbormix_worker.arrays import Array
from arbormix_worker.pairs.forests import Edges
from arbormix_worker.pairs.merging import Share, collect, empty_share, floors_of, merge, summarise
from arbormix_worker.pairs.scan import Tile, scan_tile
from arbormix_worker.pairs.sieve import Floors, Found, Wanted
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import TASK_SECONDS, Pending, Runner
from arbormix_worker.tasks.sample import Sample

MOST_BLOCKS = 64
"""Bounds a scan at 2,080 tiles, however wide the table."""

_LONGEST_WAVE = 192
_WORKERS_A_SHARE = 4
_FOREST_ALONE = Wanted()


def scan_pairs(
    runner: Runner, sample: Sample, wanted: Wanted = _FOREST_ALONE, n_blocks: int | None = None
) -> Pending[Found]:
    """Scan every pair of variables. The result does not depend on `n_blocks`."""
    tiles = plan_tiles(sample.n_variables, n_blocks or _count_blocks(sample, runner.workers))
    if len(tiles) == 1:
        return runner.submit(_scan_tile, sample, tiles[0], wanted, None)
    name = hashlib.sha256(repr((sample.digest, wanted, len(tiles))).encode()).hexdigest()[:16]
    merger = _Merger(runner, tiles, wanted, f"scan-{name}")
    with runner.step(merger.n_done / len(tiles)):
        floors = older_floors = merger.floors() if merger.n_done else None
    running: list[Pending[Found]] = []
    for start, stop in pairwise(_wave_bounds(tiles, merger.n_done, runner.workers)):
        # The first tiles of a wave make do with older floors, so no worker waits for the merge.
        known = chain(repeat(older_floors, runner.workers), repeat(floors))
        wave = [
            runner.submit(_scan_tile, sample, tile, wanted, next(known))
            for tile in tiles[start:stop]
        ]
        merger.keep_after(running)
        merger.add(wave)
        older_floors, floors = floors, merger.floors() if stop < len(tiles) else None
        running = wave
    merger.keep_after(running)
    return runner.submit(collect, merger.shares)


class _Merger:
    """The merged results of the first `n_done` tiles, in shares that merge side by side."""

    def __init__(self, runner: Runner, tiles: list[Tile], wanted: Wanted, name: str) -> None:
        self._runner, self._tiles, self._name = runner, tiles, name
        blocks = [tile.rows for tile in tiles if tile.rows == tile.columns]
        n_variables = blocks[-1].stop
        self._size = len(blocks[0]) * ceil(len(blocks) / ceil(runner.workers / _WORKERS_A_SHARE))
        self.shares = [
            runner.submit(
                empty_share,
                range(start, min(start + self._size, n_variables)),
                n_variables,
                wanted.neighbours,
            )
            for start in range(0, n_variables, self._size)
        ]
        self.n_done = 0
        for n_done in range(len(tiles), 0, -1):
            if kept := runner.recall(f"{name}-{n_done}"):
                found = runner.submit(_from_arrays, kept)
                self.shares = [runner.submit(merge, share, [found]) for share in self.shares]
                self.n_done = n_done
                break

    def add(self, wave: list[Pending[Found]]) -> None:
        parts = defaultdict(list)
        for tile, found in zip(self._tiles[self.n_done :], wave, strict=False):
            for index in {block.start // self._size for block in tile}:
                parts[index].append(found)
        for index, own in parts.items():
            self.shares[index] = self._runner.submit(merge, self.shares[index], own)
        self.n_done += len(wave)

    def floors(self) -> Pending[Floors]:
        summaries = [self._runner.submit(summarise, share) for share in self.shares]
        return self._runner.submit(floors_of, summaries)

    def keep_after(self, wave: list[Pending[Found]]) -> None:
        """Wait for the wave that was added last, and offer the stage to later attempts."""
        if wave:
            with self._runner.step(len(wave) / len(self._tiles)):
                self._runner.wait(wave)
            self._runner.keep(f"{self._name}-{self.n_done}", _as_arrays, self.shares)


def plan_tiles(n_variables: int, n_blocks: int) -> list[Tile]:
    """The tiles within blocks, and then those between blocks, so that floors rise everywhere."""
    size = ceil(n_variables / n_blocks)
    blocks = [range(start, min(start + size, n_variables)) for start in range(0, n_variables, size)]
    tiles = (map(Tile, blocks, blocks[offset:]) for offset in range(len(blocks)))
    return [tile for diagonal in tiles for tile in diagonal]


def _count_blocks(sample: Sample, workers: int) -> int:
    seconds = sample.scan_seconds
    if seconds < TASK_SECONDS:
        return 1
    # A small scan is cut finer than is efficient, to give every worker a share.
    n_tiles = max(seconds / TASK_SECONDS, min(3 * workers, 4 * seconds / TASK_SECONDS))
    return max(1, min(ceil((2 * n_tiles) ** 0.5), MOST_BLOCKS, sample.n_variables // 256))


def _wave_bounds(tiles: list[Tile], n_done: int, workers: int) -> list[int]:
    """Each wave is as long as all before it, starting with the tiles within blocks."""
    shortest = sum(tile.rows == tile.columns for tile in tiles)
    bounds = [n_done]
    while bounds[-1] < len(tiles):
        length = min(max(bounds[-1], shortest), max(_LONGEST_WAVE, 2 * workers))
        stop = bounds[-1] + length
        bounds.append(stop if len(tiles) - stop > length // 2 else len(tiles))
    return bounds


def _scan_tile(sample: Sample, tile: Tile, wanted: Wanted, floors: Floors | None) -> Found:
    return scan_tile(load_scorer(sample, tile.ranges), tile, wanted, floors)


def _as_arrays(shares: Sequence[Share]) -> dict[str, Array]:
    return {
        f"{part}_{field}": array
        for part, edges in collect(shares)._asdict().items()
        for field, array in edges._asdict().items()
    }


def _from_arrays(arrays: Mapping[str, Array]) -> Found:
    parts = ([arrays[f"{part}_{field}"] for field in Edges._fields] for part in Found._fields)
    return Found(*(Edges(*part) for part in parts))

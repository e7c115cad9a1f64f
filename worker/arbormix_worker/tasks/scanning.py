"""The graph of a pair scan: waves of tile tasks, each followed by a merge.

A merge hands later tiles the floors that it has reached, so they score and return ever less.
"""

import hashlib
from collections.abc import Mapping
from itertools import chain, pairwise, repeat
from math import ceil

from arbormix_worker.arrays import Array
from arbormix_worker.pairs.forests import Edges
from arbormix_worker.pairs.scan import Tile, floors_of, merge, scan_tile
from arbormix_worker.pairs.sieve import Floors, Found, Wanted
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import TASK_SECONDS, Pending, Runner
from arbormix_worker.tasks.sample import Sample

MOST_BLOCKS = 64
"""Bounds a scan at 2,080 tiles, however wide the table."""

_LONGEST_WAVE = 192
_FOREST_ALONE = Wanted()


def scan_pairs(
    runner: Runner, sample: Sample, wanted: Wanted = _FOREST_ALONE, n_blocks: int | None = None
) -> Pending[Found]:
    """Scan every pair of variables. The result does not depend on `n_blocks`."""
    tiles = plan_tiles(sample.n_variables, n_blocks or _count_blocks(sample, runner.workers))
    if len(tiles) == 1:
        return runner.submit(_scan_tile, sample, tiles[0], wanted, None)
    shape = sample.n_variables, wanted
    name = hashlib.sha256(repr((sample.digest, wanted, len(tiles))).encode()).hexdigest()[:16]
    n_done, merged = _resume(runner, name, len(tiles))
    floors = older_floors = runner.submit(floors_of, merged[0], *shape) if merged else None
    running: list[Pending[Found]] = []
    with runner.step(n_done / len(tiles)):
        pass
    for start, stop in pairwise(_wave_bounds(tiles, n_done, runner.workers)):
        # The first tiles of a wave make do with older floors, so no worker waits for the merge.
        known = chain(repeat(older_floors, runner.workers), repeat(floors))
        wave = [
            runner.submit(_scan_tile, sample, tile, wanted, next(known))
            for tile in tiles[start:stop]
        ]
        earlier, merged = merged, [runner.submit(merge, merged + wave, *shape)]
        if stop < len(tiles):
            older_floors, floors = floors, runner.submit(floors_of, merged[0], *shape)
        if running:
            with runner.step(len(running) / len(tiles)):
                runner.wait(running)
            runner.keep(f"scan-{name}-{start}", earlier[0], _as_arrays)
        running = wave
    with runner.step(len(running) / len(tiles)):
        runner.wait(running)
    if running:
        runner.keep(f"scan-{name}-{len(tiles)}", merged[0], _as_arrays)
    return merged[0]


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


def _resume(runner: Runner, name: str, n_tiles: int) -> tuple[int, list[Pending[Found]]]:
    for n_done in range(n_tiles, 0, -1):
        if kept := runner.recall(f"scan-{name}-{n_done}"):
            return n_done, [runner.submit(_from_arrays, kept)]
    return 0, []


def _scan_tile(sample: Sample, tile: Tile, wanted: Wanted, floors: Floors | None) -> Found:
    return scan_tile(load_scorer(sample, tile.ranges), tile, wanted, floors)


def _as_arrays(found: Found) -> dict[str, Array]:
    return {
        f"{part}_{field}": array
        for part, edges in found._asdict().items()
        for field, array in edges._asdict().items()
    }


def _from_arrays(arrays: Mapping[str, Array]) -> Found:
    parts = ([arrays[f"{part}_{field}"] for field in Edges._fields] for part in Found._fields)
    return Found(*(Edges(*part) for part in parts))

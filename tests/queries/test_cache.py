import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from arbormix.errors import StorageError
from arbormix_service.model_cache import ModelCache
from tests.queries.examples import WEATHER

ONE = ModelCache(lambda _: WEATHER, 0).get("").nbytes


def test_the_least_recently_used_model_goes_first():
    reads = []
    cache = ModelCache(lambda name: reads.append(name) or WEATHER, 2 * ONE)
    for name in "abacab":
        cache.get(name)
        assert cache.nbytes <= 2 * ONE
    assert reads == list("abcb")


def test_a_model_over_the_limit_is_kept_alone():
    cache = ModelCache(lambda _: WEATHER, ONE // 2)
    cache.get("a")
    cache.get("b")
    assert ("a" in cache, "b" in cache) == (False, True)


def test_threads_share_one_read_which_blocks_no_other():
    reads, release = [], threading.Event()

    def read(name):
        reads.append(name)
        assert name == "quick" or release.wait(60)
        return WEATHER

    cache = ModelCache(read, 10 * ONE)
    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(cache.get, "slow") for _ in range(4)]
        cache.get("quick")
        release.set()
    assert len({id(each.result()) for each in waiting}) == 1
    assert sorted(reads) == ["quick", "slow"]


def test_a_model_deleted_while_it_is_read_is_not_kept():
    cache = ModelCache(lambda name: cache.discard(name) or WEATHER, 10 * ONE)
    cache.get("a")
    assert "a" not in cache


def test_a_failed_read_is_tried_again():
    outcomes = [WEATHER]

    def read(_):
        if not outcomes[1:]:
            outcomes.append(None)
            raise StorageError("damaged")
        return outcomes[0]

    cache = ModelCache(read, 10 * ONE)
    with pytest.raises(StorageError):
        cache.get("a")
    assert cache.get("a").model is WEATHER

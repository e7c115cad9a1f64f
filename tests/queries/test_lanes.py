import threading

import anyio

from arbormix_service.queries.lanes import PAUSE, Lanes


class Caller:
    def __init__(self, left=False):
        self.left = left

    async def is_disconnected(self):
        return self.left


def test_long_queries_do_not_hold_up_a_short_one():
    release, replies = threading.Event(), []

    def long():
        yield PAUSE
        assert release.wait(60)
        yield b"long"

    async def main():
        lanes = Lanes()

        async def ask(work):
            replies.append((await lanes.respond(Caller(), work, "text/plain")).body)

        async with anyio.create_task_group() as tasks:
            for _ in range(300):
                tasks.start_soon(ask, long())
            await anyio.wait_all_tasks_blocked()
            await ask(iter([b"short"]))
            release.set()

    anyio.run(main)
    assert replies == [b"short", *[b"long"] * 300]


def test_work_stops_when_the_caller_has_left():
    steps = iter([PAUSE] * 5)
    anyio.run(Lanes().respond, Caller(left=True), steps, "text/plain")
    assert len(list(steps)) == 4

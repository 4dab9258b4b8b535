"""Bookkeeping that is put off is done in order, and its errors are not lost."""

import asyncio
from functools import partial

import pytest

from unstuck.core.errors import SetupError
from unstuck.engine.chores import Chores


def test_chores_are_done_in_order_without_being_asked_and_never_pile_up():
    async def main():
        chores, done = Chores(), []
        for number in range(50):
            chores.put_off(partial(done.append, number))
        assert 30 <= len(done) < 50
        await asyncio.sleep(0.05)
        return done

    assert asyncio.run(main()) == list(range(50))


def test_a_chore_that_fails_in_the_background_raises_at_the_next_step():
    def store():
        raise SetupError("the disk is full", "Free some space.")

    async def main():
        (chores := Chores()).put_off(store)
        await asyncio.sleep(0.05)
        with pytest.raises(SetupError, match="full"):
            chores.put_off(print)

    asyncio.run(main())

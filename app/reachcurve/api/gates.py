"""Turns at work of which only so much may run at once. Waiting for one takes no thread."""

import asyncio

from anyio import move_on_after

from reachcurve.errors import Busy


class Gate:
    def __init__(self, work: str, running: int, waiting: int, patience: float) -> None:
        self._turns = asyncio.Semaphore(running)
        self._room = running + waiting
        self._patience = patience
        self._refusal = f"this server is busy with {work}: it runs {running} at once, and {waiting} may wait; try again"

    @property
    def is_free(self) -> bool:
        return not self._turns.locked()

    async def enter(self) -> None:
        if self._room == 0:
            raise Busy(self._refusal)
        self._room -= 1
        entered = False
        try:
            with move_on_after(self._patience):
                entered = await self._turns.acquire()
        finally:
            if not entered:
                self._room += 1
        if not entered:
            raise Busy(self._refusal)

    def leave(self) -> None:
        self._room += 1
        self._turns.release()


class Turns:
    """The turns that one request holds."""

    def __init__(self) -> None:
        self._held: list[Gate] = []

    async def take(self, *gates: Gate) -> None:
        for gate in gates:
            if gate not in self._held:
                await gate.enter()
                self._held.append(gate)

    async def trade_for(self, gate: Gate) -> None:
        """Give back all for a turn at this gate, if it has one free."""
        if gate.is_free and gate not in self._held:
            self.give_back()
            await self.take(gate)

    def give_back(self) -> None:
        while self._held:
            self._held.pop().leave()

"""The cost cap: what has been spent, and what is held for the requests on their way."""

import threading
from collections.abc import Callable

from graphlabel.llm.protocols import Price, TokenCount


class Purse:
    """A run's spending in US dollars, which all its threads share."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        """This guards the fields below, and signals each change to them."""
        self.spent = 0.0
        self.held: dict[Account, float] = {}
        self.sending: set[Account] = set()
        """These accounts' requests are on their way, and will free some of what they hold."""
        self.short: set[Account] = set()
        """These, of the `sending` accounts, wait for the money for another try."""

    def covers(self, more: float, cap: float) -> bool:
        return self.spent + sum(self.held.values()) + more <= cap


class Account:
    """The money for one request. As a `Meter`, it holds each try's greatest cost before it is sent.

    A hold is only an upper bound. So one that does not fit waits until the requests on their way
    have been paid for, and only then is refused.
    """

    def __init__(
        self, purse: Purse, price: Price | None, cap: float, stopped: threading.Event
    ) -> None:
        self._purse, self._price, self._cap, self.stopped = purse, price, cap, stopped
        self._used = TokenCount()

    def cost(self, tokens: TokenCount) -> float:
        return self._price.of(tokens) if self._price else 0.0

    def hold(self, amount: Callable[[], float]) -> bool:
        """Hold more for a request that is still being put together. Tell whether the cap allows it.

        The amount is a function, since the replies that arrive meanwhile may raise it.
        """
        purse = self._purse
        with purse.changed:
            purse.changed.wait_for(
                lambda: not purse.sending or (not purse.short and self._fits(amount()))
            )
            return self._take(amount())

    def pay(self, amount: float) -> None:
        """Spend an amount, out of what is held as far as that goes."""
        purse = self._purse
        with purse.changed:
            purse.spent += amount
            if (left := purse.held.pop(self, 0) - amount) > 0:
                purse.held[self] = left

    def open(self) -> None:
        """Note that the request is on its way."""
        with self._purse.changed:
            self._purse.sending.add(self)

    def reserve(self, most: TokenCount) -> bool:
        purse, amount = self._purse, self.cost(most)
        with purse.changed:
            if amount <= purse.held.get(self, 0):
                return True
            purse.held.pop(self, None)
            purse.short.add(self)
            purse.changed.notify_all()
            purse.changed.wait_for(lambda: self._fits(amount) or purse.sending <= purse.short)
            purse.short.remove(self)
            purse.changed.notify_all()
            return self._take(amount)

    def charge(self, used: TokenCount) -> None:
        self.pay(self.cost(used))
        self._used = TokenCount(self._used.input + used.input, self._used.output + used.output)

    def take_used(self) -> TokenCount:
        """Give the tokens that have been charged since this was last called."""
        used, self._used = self._used, TokenCount()
        return used

    def close(self) -> None:
        """Free what is still held."""
        with self._purse.changed:
            self._purse.held.pop(self, None)
            self._purse.sending.discard(self)
            self._purse.changed.notify_all()

    def _fits(self, amount: float) -> bool:
        return self._purse.covers(amount, self._cap)

    def _take(self, amount: float) -> bool:
        if fits := self._fits(amount):
            self._purse.held[self] = self._purse.held.get(self, 0) + amount
        return fits

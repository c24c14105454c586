"""The tries at one question, and what they teach about the server for later ones."""

import json
import threading
from dataclasses import dataclass, field, replace

from graphlabel.errors import RunError
from graphlabel.llm.openai import ollama, options
from graphlabel.llm.openai.connection import Connection, LostRequestError, Response
from graphlabel.llm.openai.failures import (
    Cause,
    Complaint,
    brief,
    read_complaint,
    requested_wait,
)
from graphlabel.llm.openai.options import Option, Options, UserOptions
from graphlabel.llm.openai.replies import CUT_SHORT, Completion, billed_tokens, read_completion
from graphlabel.llm.protocols import (
    FILTERED,
    TOO_LARGE,
    UNAFFORDABLE,
    Meter,
    Question,
    Reply,
    TokenCount,
)
from graphlabel.llm.quoting import shortened
from graphlabel.llm.retry import PassingError, retried

_FIRST_ROOM, _ROOM_GROWTH, _MOST_ROOM = 1024, 4, 16384
"""A model that runs out of tokens gets this room to think, times the growth at each further try."""
_TEXT_IN_A_TIMEOUT, _ROOM_IN_A_TIMEOUT, _RECORDS_IN_A_TIMEOUT = 400, 4000, 4
"""A request for more tokens or records than these gets a longer timeout, in proportion."""
_TRIES, _TRIES_AT_A_BATCH = 5, 2
"""A batch gets fewer tries after a passing fault, since its records can be asked about alone."""


@dataclass
class Endpoint:
    """One model at one server, with what its replies so far have shown."""

    connection: Connection
    model: str
    timeout: float
    user_options: UserOptions
    options: Options
    """Requests carry these options, since none of them has been rejected."""
    is_ollama: bool
    accepted: Options = frozenset()
    answered: bool = False
    room: int = 0
    """Each record gets this many tokens beyond those of its answer, which are held too."""
    most_room: int = _MOST_ROOM
    """The limit in a request grows by this many tokens at most."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def learn(self, reply: Reply) -> None:
        """Leave later questions room for twice the most thinking, or overrun, seen so far."""
        with self.lock:
            self.answered |= bool(reply.text)
            if reply.surplus_tokens:
                self.room = max(self.room, _FIRST_ROOM, 2 * reply.surplus_tokens)

    def most_tokens(self, question: Question, room: int = 0) -> TokenCount:
        """Bound what a try could use, if its request as a whole has at least this `room`."""
        read, written = question.most_tokens
        room = max(room, self.room * (len(question.records) or 1))
        return TokenCount(read, max(written + room, self.user_options.limit or 0))


class _BrokenReplyError(PassingError):
    """A 200 that holds no whole reply."""


class Exchange:
    """One question on its way to a reply. Each try is held against the cost cap before it is sent.

    After a rejection, the question is sent again shorter or with fewer options. The endpoint gives
    those options up for good only if that succeeds, since the fault may be this text's alone.
    """

    def __init__(self, endpoint: Endpoint, question: Question, meter: Meter) -> None:
        self._endpoint, self._question, self._meter = endpoint, question, meter
        self._prompt, self._options = question.prompt, endpoint.options
        self._room, self._most_room, self._surplus = 0, endpoint.most_room, 0
        self._passing: PassingError | None = None

    def reply(self) -> Reply:
        is_batch = bool(self._question.records)
        tries = _TRIES_AT_A_BATCH if is_batch else _TRIES
        try:
            reply = retried(self._until_accepted, tries, self._meter.stopped)
        except PassingError as error:
            if not (is_batch or isinstance(error, _BrokenReplyError)):
                raise
            reply = Reply(fault="broken off at every try", cacheable=False, error=error)
        reply = replace(reply, surplus_tokens=self._surplus)
        self._endpoint.learn(reply)
        return reply

    def _until_accepted(self) -> Reply:
        try:
            while (reply := self._try()) is None:
                pass
        except PassingError as error:
            self._passing = error
            raise
        return reply

    def _try(self) -> Reply | None:
        """Send one request. Give the reply, or None if the question should be sent again."""
        endpoint, question = self._endpoint, self._question
        if endpoint.is_ollama and not ollama.fits(self._prompt):
            if question.optional or question.records:
                return Reply(fault=TOO_LARGE, cacheable=False)
            self._prompt = ollama.fitted(self._prompt)
        most = endpoint.most_tokens(question, self._room)
        if not self._meter.reserve(most):
            if self._passing:
                fault = "lost, and --max-cost left no room for another try"
                return Reply(fault=fault, cacheable=False, error=self._passing)
            return Reply(fault=UNAFFORDABLE)
        self._room = min(most.output - question.most_tokens.output, self._most_room)
        try:
            response = self._post()
        except LostRequestError:
            self._meter.charge(most)
            raise
        if complaint := read_complaint(response, question):
            self._meter.charge(billed_tokens(response.text, most, served=complaint.was_served))
            return self._after_complaint(complaint)
        return self._after_completion(self._completion(response, most))

    def _post(self) -> Response:
        endpoint, question = self._endpoint, self._question
        body = options.request_body(
            self._options, question, limit=question.most_tokens.output + self._room
        )
        body |= {"model": endpoint.model, "messages": [{"role": "user", "content": self._prompt}]}
        timeout = endpoint.timeout * max(
            1,
            question.length / _TEXT_IN_A_TIMEOUT,
            self._room / _ROOM_IN_A_TIMEOUT,
            len(question.records) / _RECORDS_IN_A_TIMEOUT,
        )
        body = endpoint.user_options.over(body)
        return endpoint.connection.post(body, timeout, self._meter.stopped)

    def _completion(self, response: Response, most: TokenCount) -> Completion:
        """Read and pay for a 200. Raise an error that is worth a retry if it holds no reply."""
        server = self._endpoint.connection.server
        try:
            completion = read_completion(json.loads(response.text), self._question, most)
        except (ValueError, LookupError, TypeError, AttributeError):
            # Only JSON, or nothing, can be from a chat server that has not yet answered.
            if not self._endpoint.answered and response.text.strip()[:1] not in ("", "{"):
                raise RunError(
                    f"{server} sent something that is not a chat completion "
                    f"({brief(response.text)}): check --base-url."
                ) from None
            completion = Completion(Reply(), most, broken=True)
        self._meter.charge(completion.used)
        if completion.broken:
            raise _BrokenReplyError(
                f"{server} keeps breaking off its replies ({brief(response.text) or 'empty'}): "
                "check the server, then run the same command to resume.",
                wait=requested_wait(response),
            )
        return completion

    def _after_completion(self, completion: Completion) -> Reply | None:
        endpoint, question = self._endpoint, self._question
        surplus = -(-self._surplus_of(completion) // (len(question.records) or 1))
        self._surplus = max(self._surplus, surplus)
        accepted = options.sent(self._options, question)
        if completion.thinking_tokens and Option.NO_EFFORT in accepted:
            # A model that thinks though it was told not to has a least effort, which is "low".
            self._options -= options.BELOW_LOW_EFFORT
        with endpoint.lock:
            endpoint.options &= self._options
            endpoint.accepted |= accepted
            endpoint.most_room = min(endpoint.most_room, self._most_room)
            endpoint.answered = True
            endpoint.is_ollama |= completion.from_ollama
        if completion.from_ollama and ollama.fitted(self._prompt) != self._prompt:
            return None
        if not completion.needs_room:
            return completion.reply
        # A model that only talks too much gets one more try, and none for a batch.
        talking = completion.text_bytes and not completion.thinking_tokens
        hopeless = talking and (self._room or question.records)
        return completion.reply if hopeless else self._with_more_room()

    def _surplus_of(self, completion: Completion) -> int:
        """Count the tokens beyond an answer's that later tries need room for.

        Talk fills any room that it is given, so it earns only the first room. Thinking earns all
        that it took, and so does whatever a server writes past the limit, which must be held.
        """
        question, written = self._question, completion.counted_tokens
        overrun = written - question.most_tokens.output
        if overrun <= self._room:
            hidden = min(overrun, written - completion.text_bytes)
            overrun = max(hidden, 0 if question.length else min(overrun, 1))
        return max(completion.thinking_tokens, overrun)

    def _with_more_room(self) -> Reply | None:
        """Prepare another try with more room to think, or give the fault if there is no more."""
        endpoint = self._endpoint
        if self._room < self._most_room and not endpoint.user_options.limit:
            self._room = min(max(_FIRST_ROOM, _ROOM_GROWTH * self._room), self._most_room)
            return None
        limit = endpoint.user_options.limit or self._question.most_tokens.output + self._room
        error = RunError(
            f"{endpoint.model!r} thinks for over {limit:,} tokens without answering: name another "
            "model, or pass its provider's setting for less thinking with --request-option."
        )
        return Reply(fault=CUT_SHORT, error=error)

    def _after_complaint(self, complaint: Complaint) -> Reply | None:
        endpoint, cause = self._endpoint, complaint.cause
        if cause is Cause.FILTERED:
            return Reply(fault=FILTERED)
        if cause is Cause.OFF_SCHEMA:
            return Reply(fault=f"outside the schema ({complaint.said})")
        if cause is Cause.CUT_SHORT:
            self._surplus = max(self._surplus, 1)
            return self._with_more_room()
        if self._amended(complaint):
            return None
        error = complaint.error(endpoint.connection, endpoint.model, endpoint.answered)
        if cause not in (Cause.TOO_LONG, Cause.LIMIT_TOO_HIGH, Cause.REJECTED, Cause.FORBIDDEN):
            raise error
        fault = TOO_LARGE if self._question.optional else f"rejected ({complaint.said})"
        return Reply(fault=fault, cacheable=False, error=error)

    def _amended(self, complaint: Complaint) -> bool:
        """Change the request as the complaint suggests. Tell whether there was a change to make."""
        cause, question = complaint.cause, self._question
        if cause in (Cause.TOO_LONG, Cause.LIMIT_TOO_HIGH) and self._room > _FIRST_ROOM:
            self._most_room = self._room // 2
            return True
        if cause is Cause.TOO_LONG:
            # A batch is split instead, so that its texts stay whole.
            shorter = None if question.records else shortened(self._prompt)
            self._prompt = shorter or self._prompt
            return bool(shorter)
        # The limit of a long reply says nothing of whether the server takes the option.
        too_large = cause is Cause.LIMIT_TOO_HIGH and question.optional
        if too_large or cause not in (Cause.REJECTED, Cause.LIMIT_TOO_HIGH, Cause.FORBIDDEN):
            return False
        carried = options.sent(self._options, question)
        suspects = carried - self._endpoint.accepted if cause is Cause.REJECTED else frozenset()
        option = options.to_give_up(carried, complaint.whole, suspects)
        self._options -= {option}
        return option is not None

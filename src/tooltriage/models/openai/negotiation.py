"""One request's attempts: each reply may show that the server wants to be asked differently."""

from tooltriage.models.openai.dialect import FIRST_ROOM, MOST_ROOM, Dialect
from tooltriage.models.openai.reading import read_choice
from tooltriage.models.openai.rejection import Rejection
from tooltriage.models.openai.wire import ChatCompletion
from tooltriage.models.protocol import Completion, Request

LEAST_ROOM = 256


class Negotiation:
    """Each step judges a reply by what this request sent, so racing requests cannot mislead each other.

    It ends because a step drops a field for good, or moves the room for thinking up and then only down.
    """

    def __init__(self, dialect: Dialect, request: Request) -> None:
        self._dialect = dialect
        self._request = request
        self._room = dialect.thinking_room
        self._room_is_limited = False
        self._dropped: set[str] = set()
        self._sent: dict[str, object] = {}

    def next_fields(self) -> dict[str, object]:
        self._sent = self._dialect.fields(self._request, self._room, self._dropped)
        return self._sent

    def adapt_to(self, rejection: Rejection) -> bool:
        """Whether a changed request is worth sending."""
        if name := rejection.refused_field(self._sent):
            self._dropped.add(name)
            return True
        if rejection.wants_lower_cap and self._room:
            self._room = self._room // 2 if self._room > LEAST_ROOM else 0
            self._room_is_limited = True
            return True
        return rejection.wants_higher_cap and self._widen()

    def accept(self, reply: ChatCompletion) -> list[Completion]:
        """The reply's completions, or none if the request must be sent again."""
        dialect, request = self._dialect, self._request
        readings = [
            read_choice(choice, request.stop, unopened_thinking=dialect.unopened_thinking)
            for choice in reply.choices
        ]
        knew_to_sample = "generation_config" in self._sent
        # Only success shows that the dropped fields were at fault.
        dialect.refused.update(self._dropped)
        dialect.learn(self._sent, reply, readings)

        completions = [reading.completion for reading in readings]
        if "stop" in self._sent and any(c.finish == "stop" and not c.text for c in completions):
            # The server may have stopped in leading whitespace, or in thinking.
            self._dropped.add("stop")
            self._room = self._room if self._room_is_limited else dialect.thinking_room
            return []
        if not knew_to_sample and "generation_config" in dialect.fields(request, self._room, self._dropped):
            return []
        starved = any(
            (reading.thought or reading.silent or reply.reasoning_tokens)
            and reading.completion.finish == "length"
            and not (reading.completion.text and self._room)
            for reading in readings
        )
        if starved and self._widen():
            return []
        if any(completion.text for completion in completions):
            dialect.make_room(self._room)
        return completions

    def _widen(self) -> bool:
        if self._room_is_limited or self._room >= MOST_ROOM:
            return False
        self._room = FIRST_ROOM if self._room < FIRST_ROOM else MOST_ROOM
        return True

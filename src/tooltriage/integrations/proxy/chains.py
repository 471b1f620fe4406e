"""The conversations behind the Responses API's `previous_response_id`."""

import json
from dataclasses import replace
from operator import itemgetter

from cachetools import LRUCache

from tooltriage.integrations.proxy.exchange import Call
from tooltriage.integrations.proxy.turns import Asked
from tooltriage.wire import RESPONSES
from tooltriage.wire.codec import Json, present, text_at, without
from tooltriage.wire.responses import input_items
from tooltriage.wire.vocabulary import Message, Reply

ROOM = 32_000_000
"""Bytes. A chain that is pushed out goes on undecided."""
_BYTES_A_MESSAGE = 400
_Key = tuple[bytes, str]


class Chains:
    """Each client reaches only its own, and a reply that is not to be stored is not kept here either."""

    def __init__(self) -> None:
        self._said = LRUCache[_Key, tuple[int, tuple[Message, ...]]](ROOM, itemgetter(0))
        self._unstored = LRUCache[_Key, tuple[int, str, list[Json]]](ROOM, itemgetter(0))

    def follows(self, asked: Asked) -> bool:
        is_stored = asked.codec is RESPONSES and asked.body.get("store") is not False
        return (
            is_stored and asked.size < ROOM and not (asked.request.previous or asked.body.get("conversation"))
        )

    def add(self, asked: Asked, reply: Reply) -> None:
        own_instructions = bool(text_at(asked.body, "instructions"))  # They are not inherited.
        said = list(asked.request.messages)
        if own_instructions:
            del said[-len(RESPONSES.read_request(asked.body).messages)]
        said.append(reply.message)
        size = sum(_BYTES_A_MESSAGE + len(each.said.content) for each in said)
        self._said[asked.client, reply.id] = (min(size, ROOM), tuple(said))

    def add_unstored(self, asked: Asked, document: Json) -> None:
        """For a reply that the proxy wrote itself, whose id the upstream has never heard of."""
        answer = {"role": "assistant", "content": RESPONSES.read_reply(document).text}
        entry = (asked.size, text_at(asked.body, "previous_response_id"), [*input_items(asked.body), answer])
        self._unstored[asked.client, document["id"]] = entry

    def resolve(self, call: Call, client: bytes, body: Json) -> tuple[Call, Json, tuple[Message, ...] | None]:
        """The request as the upstream can take it, and the stored conversation that it goes on from."""
        if unstored := self._unstored.get((client, text_at(body, "previous_response_id"))):
            _, previous, items = unstored
            body = without(body, "previous_response_id") | {"input": [*items, *input_items(body)]}
            body |= present(previous_response_id=previous)
            call = replace(call, body=json.dumps(body).encode())
        found = self._said.get((client, text_at(body, "previous_response_id")))
        return call, body, found[1] if found else None

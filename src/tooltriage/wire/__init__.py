"""Chat Completions, Responses and Messages: each API's JSON, to and from one vocabulary."""

from tooltriage.wire.chat import Chat
from tooltriage.wire.codec import Codec
from tooltriage.wire.messages import Messages
from tooltriage.wire.responses import Responses

__all__ = ["CHAT", "CODECS", "MESSAGES", "RESPONSES", "Codec"]

CHAT, RESPONSES, MESSAGES = Chat(), Responses(), Messages()
CODECS: tuple[Codec, ...] = (CHAT, RESPONSES, MESSAGES)

"""Entries to conversations. They come in any order and may not fit in memory, so they wait on disk."""

import hashlib
import pickle
import sqlite3
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from tooltriage.logs.formats import Entry, FailedCall
from tooltriage.wire.vocabulary import Message, Tool

_REDACTED = ("", "redacted-by-litellm", "__REDACTED__")
_NONE = -1
_SECONDS_APART = 60  # One logger notes when a call starts, and another when it ends.
_TABLES = """
PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000; PRAGMA temp_store = FILE;
CREATE TABLE entry (n INTEGER PRIMARY KEY, name BLOB, session, time, probes);
CREATE TABLE identity (key BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE call (content, time, reply_id, loggers);
CREATE INDEX call_by_content ON call (content, time);
CREATE TABLE body (n INTEGER PRIMARY KEY, tools, entry);
CREATE TABLE tools (key BLOB PRIMARY KEY, tools);
CREATE TABLE link (key, taken, time, n, owner, PRIMARY KEY (key, owner, taken, time, n)) WITHOUT ROWID;
CREATE TABLE copy (key BLOB PRIMARY KEY, count) WITHOUT ROWID;
CREATE TABLE mark (kind, key, PRIMARY KEY (kind, key)) WITHOUT ROWID;
CREATE TABLE head (name, n, PRIMARY KEY (name, n)) WITHOUT ROWID;
"""


class _Probe(NamedTuple):
    """One way to find the entry that another continues."""

    key: bytes
    known: int
    """How many of the messages that entry would account for."""
    may_fork: bool = False
    """The key is evidence enough to share that entry, as a retry or a regenerated answer does."""


@dataclass(frozen=True)
class Link:
    """An entry in its place."""

    entry: Entry
    group: str
    known: int | None
    """The messages, less system ones, that earlier entries account for. None for a conversation's first."""
    follows: bool
    """It continues the link before it."""
    failed: frozenset[str]
    """The ids of its reply's calls that a tool's record marks as failed."""


def spoken(messages: Iterable[Message]) -> list[Message]:
    """Agents rewrite their system prompt as they go, so it says nothing of where a request belongs."""
    return [each for each in messages if each.role != "system"]


def fingerprint(*parts: object) -> bytes:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).digest()


class Joiner:
    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)  # A private file that vanishes.
        self._db.executescript(_TABLES)
        self._count = 0
        self._next = self._known = array("q")
        self._has_failures = False
        self._tools = lru_cache(maxsize=64)(self._load_tools)
        self.duplicates = 0

    def close(self) -> None:
        self._db.close()

    def add(self, entry: Entry | FailedCall, file: int) -> bool:
        """Whether it holds any text."""
        if isinstance(entry, FailedCall):
            self._mark("failed", entry.trace, entry.id)
            self._has_failures = True
            return True
        said, reply = spoken(entry.request.messages), entry.reply
        if not (any(map(_has_content, said)) and (reply is None or _has_content(reply.message))):
            self._mark(entry.format, (reply and reply.id) or entry.id or (file, entry))
            return False
        if reply and reply.id:
            self._mark("read", reply.id)
        whole = [*said, reply.message] if reply else said
        prefixes = list(accumulate(map(_gist, whole), fingerprint, initial=b""))
        has_ids = list(
            accumulate((any(call.id for call in each.calls) for each in whole), max, initial=False)
        )
        identity = self._identity(entry, prefixes[-1], has_ids[-1], file)
        is_new = self._db.execute("INSERT OR IGNORE INTO identity VALUES (?)", (identity,)).rowcount
        if not is_new or self._is_second_record(entry, prefixes[-1]):
            self.duplicates += 1
            return True
        is_finished = not reply and _is_answer(whole[-1])
        # Two people may well start alike, and then only the lines' ids tell them apart.
        owner = entry.session or (entry.id if is_finished and not has_ids[-1] else "")
        probes = list(_probes(entry, said, prefixes, has_ids))
        name = fingerprint(entry.session) if entry.session else identity
        stored = pickle.dumps((entry.id, bool(reply), probes))
        row = (self._count, name, entry.session, entry.start or 0, stored)
        self._db.execute("INSERT INTO entry VALUES (?, ?, ?, ?, ?)", row)
        keys = {prefixes[-1]}
        if reply:
            keys |= {*_endings(whole), *_signs(reply.message)}
            keys |= {*[fingerprint("reply", reply.id)] * bool(reply.id)}
        links = [(key, entry.start or 0, self._count, owner) for key in keys]
        self._db.executemany("INSERT INTO link VALUES (?, 0, ?, ?, ?)", links)
        tools = pickle.dumps(entry.request.tools)
        key = hashlib.blake2b(tools, digest_size=12).digest()
        self._db.execute("INSERT OR IGNORE INTO tools VALUES (?, ?)", (key, tools))
        bare = replace(entry, request=replace(entry.request, tools=()))
        self._db.execute("INSERT INTO body VALUES (?, ?, ?)", (self._count, key, pickle.dumps(bare)))
        self._count += 1
        return True

    def without_content(self) -> Counter[str]:
        """By format. Anthropic's SDK writes a bare span beside each full one, which is no loss."""
        query = """SELECT kind, COUNT(*) FROM mark WHERE kind NOT IN ('read', 'failed')
        AND key NOT IN (SELECT key FROM mark WHERE kind = 'read') GROUP BY kind"""
        return Counter(dict(self._db.execute(query)))

    def join(self) -> None:
        """After the last `add`."""
        self._next, self._known = (array("q", [_NONE]) * self._count for _ in range(2))
        roots, is_continued = array("q", range(self._count)), bytearray(self._count)

        def root(n: int) -> int:
            while roots[n] != n:
                roots[n] = roots[roots[n]]
                n = roots[n]
            return n

        for n, session, time, stored in self._db.execute(
            "SELECT n, session, time, probes FROM entry ORDER BY time, n"
        ):
            own, has_reply, probes = pickle.loads(stored)
            owners = list(dict.fromkeys((session or own, "")))
            for probe in probes:
                parent = self._find(probe, owners, time, n)
                if parent is not None and root(parent) != n:
                    roots[n], self._known[n] = parent, probe.known
                    if has_reply and self._next[parent] != _NONE:  # An agent goes on from its last attempt.
                        is_continued[self._next[parent]], self._next[parent] = False, _NONE
                    if self._next[parent] == _NONE:
                        self._next[parent], is_continued[n] = n, True
                    break
        heads = ((n, root(n)) for n in range(self._count) if not is_continued[n])
        self._db.executemany("INSERT INTO head SELECT name, ? FROM entry WHERE n = ?", heads)

    def links(self) -> Iterator[Link]:
        """Conversation by conversation, in an order that is random and the same on each run."""
        for name, head in self._db.execute("SELECT name, n FROM head ORDER BY name, n"):
            n = head
            while n != _NONE:
                key, stored = self._db.execute("SELECT tools, entry FROM body WHERE n = ?", (n,)).fetchone()
                entry = pickle.loads(stored)
                entry = replace(entry, request=replace(entry.request, tools=self._tools(key)))
                calls = entry.reply.calls if entry.reply and self._has_failures else ()
                failed = frozenset(each.id for each in calls if self._has_failed(entry.trace, each.id))
                known = None if self._known[n] == _NONE else self._known[n]
                yield Link(entry, name.hex()[:16], known, n != head, failed)
                n = self._next[n]

    def _identity(self, entry: Entry, content: bytes, has_ids: bool, file: int) -> bytes:
        """An id alone is not enough: some servers give the same few again and again."""
        if named := (entry.reply and entry.reply.id) or entry.trace or entry.id:
            return fingerprint(named, entry.session, content)
        key = fingerprint(content, entry.session, entry.start, entry.request.model, entry.tokens)
        if has_ids and not entry.reply and not _is_answer(entry.request.messages[-1]):  # It was sent again.
            return key
        # Equal lines of one file are separate events, and those of another file are copies of them.
        count = "INSERT INTO copy VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
        return fingerprint(key, self._db.execute(count, (fingerprint(key, file),)).fetchone())

    def _is_second_record(self, entry: Entry, content: bytes) -> bool:
        """Two loggers may share no id. Then a call is known by its messages and its time."""
        if not (entry.reply and entry.start):
            return False
        logger = f"[{entry.format} {bool(entry.reply.id)}]"  # Two instrumentations may write one format.
        call = {"content": content, "time": entry.start, "id": entry.reply.id, "logger": logger}
        claim = """UPDATE call SET loggers = loggers || :logger WHERE rowid = (SELECT rowid FROM call
        WHERE content = :content AND time BETWEEN :time - :apart AND :time + :apart
        AND NOT instr(loggers, :logger) AND '' IN (reply_id, :id) LIMIT 1)"""
        if self._db.execute(claim, call | {"apart": _SECONDS_APART}).rowcount:
            return True
        self._db.execute("INSERT INTO call VALUES (:content, :time, :id, :logger)", call)
        return False

    def _find(self, probe: _Probe, owners: Sequence[str], time: float, n: int) -> int | None:
        """The nearest entry with this key, and if possible one that nothing continues yet."""
        where = "FROM link WHERE key = ? AND owner = ? AND taken = ? AND (time, n)"
        nearest = (f"{where} < (?, ?) ORDER BY time DESC, n DESC", f"{where} > (?, ?) ORDER BY time, n")
        for owner in owners:
            place = (probe.key, owner)
            if not self._db.execute("SELECT 1 FROM link WHERE key = ? AND owner = ?", place).fetchone():
                continue
            for taken, query in [(taken, query) for taken in range(1 + probe.may_fork) for query in nearest]:
                while found := self._db.execute(
                    f"SELECT time, n {query}", (*place, taken, time, n)
                ).fetchone():
                    if taken or self._next[found[1]] == _NONE:
                        return int(found[1])
                    retire = "UPDATE link SET taken = 1 WHERE (key, owner, taken, time, n) = (?, ?, 0, ?, ?)"
                    self._db.execute(retire, (*place, *found))
        return None

    def _mark(self, kind: str, *key: object) -> None:
        self._db.execute("INSERT OR IGNORE INTO mark VALUES (?, ?)", (kind, fingerprint(*key)))

    def _has_failed(self, trace: str, call: str) -> bool:
        query = "SELECT 1 FROM mark WHERE kind = 'failed' AND key = ?"
        return bool(call and self._db.execute(query, (fingerprint(trace, call),)).fetchone())

    def _load_tools(self, key: bytes) -> tuple[Tool, ...]:
        (stored,) = self._db.execute("SELECT tools FROM tools WHERE key = ?", (key,)).fetchone()
        return tuple(pickle.loads(stored))


def _probes(
    entry: Entry, said: list[Message], prefixes: list[bytes], has_ids: list[bool]
) -> Iterator[_Probe]:
    """The surest first."""
    if entry.reply is None:
        yield from (_Probe(prefixes[at], at, has_ids[at]) for at in range(len(said) - 1, 0, -1))
        return
    replies = [at for at, each in enumerate(said, start=1) if each.role == "assistant"]
    if entry.request.previous:
        yield _Probe(fingerprint("reply", entry.request.previous), 0, True)
    elif said[0].role == "tool" and not replies:  # Spans leave out which stored reply it follows.
        yield _Probe(fingerprint("call", said[0].call_id), 0)
    for at in replies[::-1]:
        # Without ids, an old opening that looks alike is no evidence.
        if at == replies[-1] or has_ids[at]:
            yield _Probe(prefixes[at], at, True)
        if at == replies[-1]:  # The agent may have trimmed or rewritten what came before.
            yield from (_Probe(key, at) for key in (*_endings(said[:at]), _signs(said[at - 1])[0]))
            if said[at - 1].calls:  # The record of that reply may hold only its text.
                yield _Probe(fingerprint(prefixes[at - 1], _gist(replace(said[at - 1], calls=()))), at)


def _endings(said: list[Message]) -> list[bytes]:
    """The last two messages and the last one, word for word. Many replies share a text, or a call's id."""
    return [fingerprint("ending", said[-size:]) for size in (2, 1) if size <= len(said)]


def _signs(reply: Message) -> list[bytes]:
    """What a later request shows of a reply, whatever has become of the rest."""
    return [fingerprint("call", call.id) for call in reply.calls if call.id] or [fingerprint(_gist(reply))]


def _gist(message: Message) -> object:
    """Without what changes when it is sent back: the spelling of arguments, and results that are cut."""
    text = message.call_id if message.role == "tool" and message.call_id else "".join(message.text.split())
    calls = [(call.name, call.id or "".join(call.arguments.split())) for call in message.calls]
    return message.role, "" if calls else text, calls


def _is_answer(message: Message) -> bool:
    return message.role == "assistant" and all(call.hosted for call in message.calls)


def _has_content(message: Message) -> bool:
    return message.text not in _REDACTED or bool(message.calls) or message.opaque

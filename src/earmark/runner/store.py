"""The store: one SQLite file that holds every reply, and every finished run."""

import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import orjson

from earmark.errors import EarmarkError, InputError
from earmark.hashing import changed
from earmark.runner.storable import FIRST_FIELDS
from earmark.systems.base import Reply, Usage
from earmark.systems.job import Job

FILE_NAME = "store.sqlite"

# Step n takes a store from version n to n + 1. Add steps; never edit one that has been released.
MIGRATIONS = (
    (
        # A reply that is asked for afresh is added beside the old one, so nothing paid for is lost.
        """CREATE TABLE replies (
            key TEXT NOT NULL, created REAL NOT NULL, system TEXT NOT NULL, reply TEXT NOT NULL
        )""",
        "CREATE INDEX replies_by_key ON replies (key, created)",
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY, created TEXT NOT NULL, command TEXT NOT NULL,
            verdict TEXT NOT NULL, result BLOB NOT NULL, record BLOB NOT NULL
        )""",
    ),
    (
        # Runs point at replies, so each needs a number that neither VACUUM nor a deletion changes.
        "ALTER TABLE replies RENAME TO replies_1",
        """CREATE TABLE replies (
            id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, created REAL NOT NULL,
            system TEXT NOT NULL, reply TEXT NOT NULL, more TEXT, body TEXT, audio TEXT
        )""",
        # Version 1 lost the text of a reply of some subclasses, so those must be asked for again.
        """INSERT INTO replies (key, created, system, reply)
            SELECT CASE WHEN instr(reply, '"finish":') THEN key END, created, system, reply
            FROM replies_1""",
        "DROP TABLE replies_1",
        "CREATE INDEX replies_by_key ON replies (key, created)",
        "CREATE TABLE audio (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
        """CREATE TABLE samples (
            run TEXT NOT NULL, part INTEGER NOT NULL, position INTEGER NOT NULL,
            sample TEXT NOT NULL, audio TEXT NOT NULL, PRIMARY KEY (run, part, position)
        )""",
        """CREATE TABLE answers (
            run TEXT NOT NULL, part INTEGER NOT NULL, position INTEGER NOT NULL,
            system TEXT NOT NULL, condition TEXT NOT NULL,
            asked TEXT, role TEXT, reply INTEGER REFERENCES replies, cost REAL, failure TEXT
        )""",
        "CREATE INDEX answers_by_part ON answers (run, part)",
        "CREATE TABLE jobs (key TEXT PRIMARY KEY, created REAL NOT NULL, notes TEXT NOT NULL)",
        "CREATE TABLE key_terms (terms TEXT PRIMARY KEY)",
        """INSERT OR IGNORE INTO key_terms
            SELECT json_extract(value, '$.settings.keywords') AS terms
            FROM runs, json_each(inflated(record), '$.trials') WHERE terms != '[]'""",
    ),
)
_TYPES = {field.name: field.type for field in fields(Reply)}
_REPLY = "replies.id, key, replies.reply, more, body, content"
_WITH_AUDIO = "LEFT JOIN audio ON audio = digest"


class StoreError(EarmarkError):
    """The store cannot be read or written. What it already holds is whole."""


class StoredReply(NamedTuple):
    number: int
    """Its number in the store. A dry run's placeholders have 0."""
    reply: Reply


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: str
    created: str
    command: str
    verdict: str


def as_json(value: Any) -> str:
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(value, default=str, option=options).decode()


def reply_from(values: dict[str, Any], **more: Any) -> Reply:
    """The reply that `values` describes. Its other keys are the fields of a plug-in's subclass."""
    known = {name: values.pop(name) for name in FIRST_FIELDS}
    known["usage"] = Usage(**known["usage"])
    return Reply(**known, **{"extra": values, **more})


def _inflated(record: bytes) -> str | None:
    try:
        return zlib.decompress(record).decode()
    except zlib.error:  # One damaged run must not keep a store from being upgraded.
        return None


class Store:
    """Several processes may have one store open. Each write is a transaction of its own."""

    def __init__(self, folder: str | Path, *, create: bool = True) -> None:
        self.folder = Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        with self._explained():
            if create and not self.folder.is_dir():
                self.folder.mkdir(parents=True, exist_ok=True)
                # Transcripts are often private, so they stay out of the user's repository.
                (self.folder / ".gitignore").write_text("*\n")
            self._database = sqlite3.connect(
                self._address(create), timeout=60, isolation_level=None, uri=True
            )
            try:
                self._migrate(create)
                if create:
                    # A store that cannot be written must be found out before any call is paid for.
                    self._database.execute("UPDATE runs SET id = id WHERE 0")
            except BaseException:
                self._database.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """A block for many reads and no writes, in which the file is locked only once."""
        self._one("BEGIN")
        try:
            yield
        finally:
            self._database.rollback()

    def reply(self, key: str, since: float = 0.0) -> StoredReply | None:
        """The newest reply under `key`, if it arrived after `since`."""
        query = f"SELECT {_REPLY} FROM replies {_WITH_AUDIO} WHERE key = ? AND created >= ?"
        row = self._row(query + " ORDER BY created DESC LIMIT 1", key, since)
        return None if row is None else StoredReply(row[0], self._decoded(*row))

    def add_reply(self, key: str | None, system: str, reply: Reply) -> int:
        """Gives the reply's number. One without a key belongs to a run, and answers no request."""
        more = changed(reply)
        first = {name: getattr(reply, name) for name in FIRST_FIELDS}
        for name in (*FIRST_FIELDS, "body", "audio"):
            more.pop(name, None)
        audio = None if reply.audio is None else hashlib.sha256(reply.audio).hexdigest()
        if audio:
            self._row("INSERT OR IGNORE INTO audio VALUES (?, ?)", audio, reply.audio)
        texts = (
            None if part is None else as_json(part) for part in (first, more or None, reply.body)
        )
        query = "INSERT INTO replies VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        with self._explained():
            cursor = self._database.execute(query, (key, time.time(), system, *texts, audio))
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def job(self, key: str, since: float) -> Job:
        """The work that a service was given for `key` after `since`, or else a blank job."""

        def save(notes: Mapping[str, Any]) -> None:
            if notes:
                self._row("REPLACE INTO jobs VALUES (?, ?, ?)", key, time.time(), as_json(notes))
            else:
                self._row("DELETE FROM jobs WHERE key = ?", key)

        notes = self._one("SELECT notes FROM jobs WHERE key = ? AND created >= ?", key, since)
        with self._explained():
            return Job(notes and orjson.loads(notes), save)

    def other_orders(self, terms: tuple[str, ...]) -> list[tuple[str, ...]]:
        """The other orders in which runs have sent these key terms, oldest first."""
        with self._explained():
            rows = self._database.execute("SELECT terms FROM key_terms ORDER BY rowid")
            orders = [tuple(orjson.loads(text)) for (text,) in rows]
        return [order for order in orders if order != terms and sorted(order) == sorted(terms)]

    def add_order(self, terms: tuple[str, ...]) -> None:
        self._row("INSERT OR IGNORE INTO key_terms VALUES (?)", as_json(terms))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def insert(self, table: str, row: tuple[object, ...]) -> None:
        self._row(f"INSERT INTO {table} VALUES (?{', ?' * (len(row) - 1)})", *row)

    def samples(self, run: str, part: int, column: str, size: int) -> Iterator[Any]:
        """One column's value for each of a part's samples, of which there must be `size`."""
        query = "FROM samples WHERE run = ? AND part = ?"
        if self._one(f"SELECT count(*) {query}", run, part) != size:
            raise self._error(f"samples of the run {run} have been deleted")
        with self._explained():
            rows = self._database.execute(f"SELECT {column} {query} ORDER BY position", (run, part))
            yield from (orjson.loads(text) for (text,) in rows)

    def answers(self, run: str, part: int) -> Iterator[tuple[Any, ...]]:
        """A part's rows in order. Each ends with the number of its call, if any, and its reply."""
        query = f"""SELECT position, answers.system, condition, asked, role, cost, failure, {_REPLY}
            FROM answers LEFT JOIN replies ON answers.reply = replies.id {_WITH_AUDIO}
            WHERE run = ? AND part = ? ORDER BY answers.rowid"""
        with self._explained():
            for row in self._database.execute(query, (run, part)):
                failure, number, key = row[6:9]
                if not failure and number is None:
                    raise self._error(f"replies of the run {run} have been deleted")
                yield *row[:7], key and number, None if failure else self._decoded(*row[7:])

    def add_run(self, run: StoredRun, result: bytes, record: bytes) -> None:
        packed = zlib.compress(result, 1), zlib.compress(record, 1)
        self.insert("runs", (run.id, run.created, run.command, run.verdict, *packed))

    def runs(self) -> list[StoredRun]:
        """The stored runs, newest first."""
        query = "SELECT id, created, command, verdict FROM runs ORDER BY rowid DESC"
        with self._explained():
            return [StoredRun(*row) for row in self._database.execute(query)]

    def find_run(self, start: str | None) -> str:
        """The id of the one run whose id begins with `start`. With none, that of the newest."""
        ids = [run.id for run in self.runs() if run.id.startswith(start or "")]
        if not ids:
            raise InputError(
                f"{self.folder} holds no run {start!r}. `earmark report --list` shows its runs."
                if start
                else f"{self.folder} holds no runs. `earmark score` keeps one only with --store."
            )
        if start and len(ids) > 1:
            raise InputError(f"{start!r} fits several runs: {', '.join(ids[:5])}.")
        return ids[0]

    def result(self, run: str) -> bytes:
        with self._explained():
            return zlib.decompress(self._one("SELECT result FROM runs WHERE id = ?", run))

    def record(self, run: str) -> bytes:
        with self._explained():
            return zlib.decompress(self._one("SELECT record FROM runs WHERE id = ?", run))

    def _address(self, create: bool) -> str:
        if not create and not self.path.exists():
            return ":memory:"
        address = self.path.absolute().as_uri()
        # Even to read, SQLite makes a log file, which it cannot do in a read-only folder.
        frozen = not os.access(self.folder, os.W_OK) and not Path(f"{self.path}-wal").exists()
        return f"{address}?immutable=1" if frozen else address

    def _decoded(
        self,
        number: int,
        key: str | None,
        reply: str,
        more: str | None,
        body: str | None,
        audio: bytes | None,
    ) -> Reply:
        try:
            values = orjson.loads(more) if more else {}
            later = {name: msgspec.convert(v, _TYPES[name]) for name, v in values.items()}
            return reply_from(
                orjson.loads(reply), **later, body=body and orjson.loads(body), audio=audio
            )
        except (ValueError, TypeError, KeyError) as error:
            raise self._error(f"the reply {key or number} is damaged") from error

    def _row(self, query: str, *values: object) -> Any:
        try:
            return self._database.execute(query, values).fetchone()
        except sqlite3.Error as error:
            raise self._error(error) from error

    def _one(self, query: str, *values: object) -> Any:
        row = self._row(query, *values)
        return None if row is None else row[0]

    def _migrate(self, create: bool) -> None:
        version = self._one("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} has format {version}, from a newer earmark than this one. "
                "Upgrade, or give another --store."
            )
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute("PRAGMA cache_size = -32000")  # In KiB: keys are read at random.
        if version == len(MIGRATIONS):
            return
        if (
            version
            and not create
            and not all(os.access(p, os.W_OK) for p in (self.path, self.folder))
        ):
            # An older store that is read-only is upgraded in a temporary copy.
            copy = sqlite3.connect("", isolation_level=None)
            with closing(self._database):
                self._database.backup(copy)
            self._database = copy
        else:
            self._use_write_ahead_log()
        self._database.create_function("inflated", 1, _inflated)
        with self.transaction():
            # Another process may have migrated it while we waited for the lock.
            for step in MIGRATIONS[self._one("PRAGMA user_version") :]:
                for statement in step:
                    self._database.execute(statement)
            self._database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _use_write_ahead_log(self) -> None:
        # This one statement ignores the busy time-out when two runs make a store at once.
        for tries_left in reversed(range(100)):
            try:
                self._database.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or not tries_left:
                    raise
                time.sleep(0.05)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, zlib.error, orjson.JSONDecodeError) as error:
            raise self._error(error) from error

    def _error(self, error: object) -> StoreError:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_FULL" or code.startswith("SQLITE_IOERR") or "No space" in str(error):
            return StoreError(
                f"Cannot write to {self.path}: the disk is full or failing ({error}). The replies "
                "stored so far are safe. Free some space, and the same command goes on from there."
            )
        return StoreError(f"Cannot use the store {self.path}: {error}. Give another --store.")

"""Create the tables of a new database, and move a SQLite file of format 1 or 2 into them."""

import json
import uuid
from collections import defaultdict
from typing import Any

import sqlalchemy as sql

from annotated_agents.core.errors import StoreError
from annotated_agents.store.schema import FORMAT, calls, conversations, formats, metadata, turns

_APPLICATION_ID = int.from_bytes(b"AAMe")
_STATE_OF_DECISION = {None: "requested", 1: "approved", 0: "rejected"}
# Format 2 stored these two texts in place of the result of a call that had not run.
_PAUSED = "This call has not run. The turn is paused until a person decides on an approval."
_NOT_MADE = "This call has not run, because the turn was interrupted before it."


def prepare(db: sql.Connection, location: str) -> None:
    """Leave a database in the current format, or raise and leave it as it is."""
    if (version := _version(db, location)) == FORMAT:
        return
    if version > FORMAT:
        problem = f"it has format {version}, and this release reads up to {FORMAT}"
        raise StoreError(f"{location} cannot be used: {problem}")
    metadata.create_all(db, checkfirst=False)
    db.execute(formats.insert().values(version=FORMAT))
    if db.dialect.name == "sqlite":  # Earlier releases look here, and then refuse the file.
        db.exec_driver_sql(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")
    if version:
        _move_exchanges(db, _move_approvals(db) if version == 2 else {})
        for table in ("paused_turns", "approvals", "exchanges"):
            db.exec_driver_sql(f"DROP TABLE IF EXISTS {table}")


def _version(db: sql.Connection, location: str) -> int:
    if db.dialect.name != "sqlite":  # A server's database may hold other programs' tables too.
        is_ours = sql.inspect(db).has_table(formats.name)
        return int(db.execute(formats.select()).scalar_one()) if is_ours else 0
    owner, version, has_tables = (
        db.exec_driver_sql(f"PRAGMA {name}").scalar_one()
        for name in ("application_id", "user_version", "schema_version")
    )
    if has_tables and owner != _APPLICATION_ID:
        raise StoreError(f"{location} cannot be used: it is another program's database")
    return int(version)


def _move_approvals(db: sql.Connection) -> dict[int, dict[str, Any]]:
    """Return the requests that each paused exchange waits for, by their ids."""
    requests = {}
    for row in db.exec_driver_sql("SELECT * FROM approvals ORDER BY rowid").all():
        requests[row.id] = request = json.loads(row.request)
        db.execute(
            calls.insert(),
            {
                "id": row.id,
                **_owner(row.agent, request["caller"]),
                "conversation": request["conversation"],
                "action": request["action"],
                "state": _STATE_OF_DECISION[row.is_approved],
                "key": row.call,
                "shown": {"arguments": request["arguments"], "aliases": request["aliases"]},
                "reason": request["reason"],
                "ttl_seconds": row.ttl_seconds,
                "expires_at": row.expires_at,
                "awaits_resume": True,
            },
        )
    paused: dict[int, dict[str, Any]] = defaultdict(dict)
    query = """SELECT approval, exchange, agent, caller, conversation
    FROM paused_turns JOIN exchanges ON exchange = id ORDER BY paused_turns.rowid"""
    for row in db.exec_driver_sql(query).all():
        paused[row.exchange][row.approval] = requests.get(row.approval)
        if row.approval not in requests:  # It was used or has expired, but its turn can go on.
            gone = {"id": row.approval, "action": "", "state": "expired", "awaits_resume": True}
            where = {**_owner(row.agent, row.caller), "conversation": _text(row.conversation)}
            db.execute(calls.insert(), {**gone, **where, "shown": {"arguments": {}, "aliases": {}}})
    return paused


def _move_exchanges(db: sql.Connection, paused: dict[int, dict[str, Any]]) -> None:
    for row in db.exec_driver_sql("SELECT * FROM exchanges ORDER BY id").mappings():
        where = _owner(row["agent"], row["caller"])
        where["conversation"] = _text(row.get("conversation", ""))
        turn = _turn(json.loads(row["messages"]), paused.get(row["id"], {}))
        db.execute(turns.insert(), {"id": (turn_id := uuid.uuid4().hex), **where, **turn})
        for approval in paused.get(row["id"], ()):
            waited_for = calls.update().where(calls.c.id == approval)
            db.execute(waited_for, {"turn": turn_id, "waiting_turn": turn_id})
    names = ["agent", "caller", "conversation"]
    distinct = sql.select(*(turns.c[name] for name in names)).distinct()
    db.execute(conversations.insert().from_select(names, distinct))


def _turn(stored: list[dict[str, Any]], requests: dict[str, Any]) -> dict[str, Any]:
    if stored[-1]["role"] == "assistant" and not stored[-1]["tool_calls"]:
        return {"state": "answered", "messages": stored, "progress": {}}
    last = max(n for n, each in enumerate(stored) if each["role"] != "tool")
    results = stored[last + 1 :]
    real = [
        each
        for each in results
        if not (each["is_error"] and each["content"] in (_PAUSED, _NOT_MADE))
    ]
    asked, answered = stored[last]["tool_calls"], {each["tool_call_id"] for each in results}
    # A call with no result of any kind was running when its process ended.
    started = [call["id"] for call in asked if call["id"] not in answered]
    ended = {*started, *(each["tool_call_id"] for each in real)}
    waiting, waits = [call for call in asked if call["id"] not in ended], {}
    for approval, request in requests.items():
        named = [call for call in waiting if request and call["name"] == request["action"]]
        same = [call for call in named if call["arguments"] == request["arguments"]]
        for call in (same or named)[:1]:
            waits[call["id"]] = approval
            waiting.remove(call)
    return {
        "state": "paused" if requests else "failed",
        "messages": stored[: last + 1] + real,
        "progress": {"started": started, "waits": waits, "approvals": list(requests)},
    }


def _owner(agent: Any, caller: Any) -> dict[str, str]:
    """The earlier formats stored what was done with no caller under the agent's name."""
    agent, caller = _text(agent), _text(caller)
    return {"agent": agent, "caller": "" if caller == agent else caller}


def _text(name: Any) -> str:
    return name.decode(errors="surrogatepass") if isinstance(name, bytes) else str(name)

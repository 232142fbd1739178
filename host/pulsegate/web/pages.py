"""What each page shows. A function's name is its template's."""

from collections.abc import Mapping
from typing import Any

from pulsegate.gateway.service import Gateway
from pulsegate.web.sessions import Session
from pulsegate.web.traces import polylines
from pulsegate_fw.link.orders import CONFIRM

Context = dict[str, Any]
Query = Mapping[str, str]

_PAGE = 50


def devices(gateway: Gateway, session: Session, query: Query) -> Context:
    page = gateway.store.devices.page(query.get("after", ""), _PAGE)
    with gateway.lock:
        boards = gateway.fleet.boards.values()
        troubled = [b.standing for b in boards if b.activity.attention and not b.standing.revoked]
        troubled = troubled[:_PAGE]
        shown = {standing.id: standing for standing in (*troubled, *page)}
        states = gateway.handlers.device_states(list(shown.values()))
        health = gateway.health()
    states.sort(key=lambda one: (not one.attention, not one.wearer, not one.online, one.revoked))
    return {"devices": states, "health": health, "next": len(page) == _PAGE and page[-1].id}


def device(gateway: Gateway, session: Session, query: Query) -> Context:
    """An admin sees the waveform during an enrollment, or on asking."""
    standing = gateway.store.devices.standing(query["id"])
    with gateway.lock:
        (state,) = gateway.handlers.device_states([standing])
        context: Context = {"device": state, "watching": session.is_admin and "watch" in query}
        if not (board := gateway.fleet.boards.get(standing.id)):
            return context | {"recent": []}
        activity, window = board.activity, board.window
        enrolling = window and window.action != CONFIRM
        if session.is_admin and state.online and (enrolling or context["watching"]):
            if not activity.is_watched:
                with gateway.store.database.writing(actor_of(session)):
                    gateway.store.audit.record("watch", device_id=standing.id)
            activity.watch()
            context["stretch"] = list(activity.trace or [])
        context |= {"recent": activity.recent, "window": window, "lost": activity.lost_samples}
    if "stretch" in context:
        context["traces"] = polylines(context["stretch"])
    if window:
        during = [event for at, event in context["recent"] if at >= window.opened_on]
        context["step"] = next(iter(during), None)
        context["percent"] = next((event.percent for event in during if event.percent), 0)
    return context


def people(gateway: Gateway, session: Session, query: Query) -> Context:
    store = gateway.store
    names = store.people.names(query.get("after", ""), _PAGE, query.get("holding", ""))
    listed = gateway.handlers.people(names)
    used = {device for person in listed for device in person.devices}
    labels = {one: store.devices.standing(one).label or one for one in used}
    return {"people": listed, "labels": labels, "next": len(names) == _PAGE and names[-1]}


def audit(gateway: Gateway, session: Session, query: Query) -> Context:
    before = query.get("before", "")
    number = int(before) if before.isascii() and before.isdecimal() and len(before) < 16 else None
    entries = list(gateway.store.audit.read(number, _PAGE))
    return {"entries": entries, "next": len(entries) == _PAGE and entries[-1]["number"]}


def actor_of(session: Session) -> str:
    return f"web:{session.account.name}"

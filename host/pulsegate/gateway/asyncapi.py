"""The API as an AsyncAPI 3 document."""

from importlib.metadata import version
from typing import Any

from pulsegate.errors import CODES
from pulsegate.gateway.api import ACTIONS, Event, JobState
from pulsegate.gateway.requests import LONGEST_LIFETIME_S, LONGEST_TRANSACTION
from pulsegate.gateway.topics import Topics

Schema = dict[str, Any]

_TOKEN = "An ES256 JSON Web Token in compact form. The schema is that of its claims."
_TEXT = {"type": "string"}
_PARAMETERS = {
    "prefix": "`broker.prefix`, by default `pulsegate`",
    "gateway": "The id in keys/gateway.id",
    "device": "A device's id",
    "job": "A batch job's id",
}


def document() -> Schema:
    topics, device = Topics("{gateway}", "{prefix}"), "{device}"
    requests = {action: _request(action) for action in ACTIONS}
    responses = {action: _response(action) for action in ACTIONS} | {"error": _error()}
    status = {"payload": {"enum": ["online", "offline"]}, "contentType": "text/plain"}
    channels = {
        "request": (topics.request, "receive", requests),
        "response": (topics.response, "send", responses),
        "event": (topics.event(device), "send", {"event": {"payload": _schema(Event)}}),
        "job": (topics.job("{job}"), "send", {"job": {"payload": _schema(JobState)}}),
        "lease": (topics.lease(device, False), "send", {"lease": _lease("pulsegate-lease")}),
        "test-lease": (
            topics.lease(device, True),
            "send",
            {"lease": _lease("pulsegate-test-lease")},
        ),
        "status": (topics.status(), "send", {"status": status}),
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Pulsegate gateway", "version": version("pulsegate")},
        "defaultContentType": "application/json",
        "channels": {
            name: {"address": address, "parameters": _parameters(address), "messages": messages}
            for name, (address, _, messages) in channels.items()
        },
        "operations": {
            name: {"action": direction, "channel": {"$ref": f"#/channels/{name}"}}
            for name, (_, direction, _) in channels.items()
        },
    }


def _parameters(address: str) -> Schema:
    return {
        name: {"description": text}
        for name, text in _PARAMETERS.items()
        if f"{{{name}}}" in address
    }


def _request(action: str) -> Schema:
    schema = _schema(ACTIONS[action])
    summary = schema.pop("description")
    schema["properties"] |= {
        "action": {"const": action},
        "aud": _TEXT | {"description": "The gateway's id"},
        "exp": {"type": "integer", "description": f"At most {LONGEST_LIFETIME_S} s ahead"},
        "jti": _TEXT | {"maxLength": LONGEST_TRANSACTION, "description": "The transaction id"},
    }
    schema["required"] = [*schema.get("required", []), "action", "aud", "exp", "jti"]
    return {"summary": summary} | _token(schema)


def _response(action: str) -> Schema:
    data = _schema(ACTIONS[action].result)
    return {"payload": _object(transaction=_TEXT, status={"const": "ok"}, data=data)}


def _error() -> Schema:
    codes = [{"const": code, "description": text} for code, text in CODES.items()]
    error = _object(code={"oneOf": codes}, message=_TEXT)
    transaction = {"type": ["string", "null"]}
    return {"payload": _object(transaction=transaction, status={"const": "error"}, error=error)}


def _lease(audience: str) -> Schema:
    method = {"enum": ["heartbeat", "pin", "operator"]}
    times = {"exp": {"type": "integer"}}
    return _token(
        _object(iss=_TEXT, sub=_TEXT, aud={"const": audience}, device=_TEXT, method=method, **times)
    )


def _token(claims: Schema) -> Schema:
    return {"description": _TOKEN, "contentType": "application/jwt", "payload": claims}


def _object(**properties: Schema) -> Schema:
    fields = {"properties": properties, "required": list(properties)}
    return {"type": "object", **fields, "additionalProperties": False}


def _schema(model: Any) -> Schema:
    """Self-contained, and without the titles that pydantic makes up."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def plain(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(plain, part))
        if not isinstance(part, dict):
            return part
        part = definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else part
        return {key: plain(value) for key, value in part.items() if key != "title"}

    return plain(schema)

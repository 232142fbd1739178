"""A job's result on the wire: sealed, since it holds scores, and in parts that any broker takes."""

import base64
import json
import math
import zlib
from collections.abc import Callable
from typing import Any

from pulsegate.gateway import api
from pulsegate.store.vault import Vault

_PART_BYTES = 2**17


def sealed_part(packed: bytes, request: api.GetJobResult, vault: Vault) -> api.ResultPart:
    parts = math.ceil(len(packed) / _PART_BYTES)
    piece = packed[request.part * _PART_BYTES :][:_PART_BYTES]
    sealed = vault.seal(piece, _context(request, parts))
    return api.ResultPart(parts=parts, sealed=base64.b64encode(sealed).decode())


def fetched(
    job_id: str, fetch: Callable[[api.GetJobResult], api.ResultPart], vault: Vault
) -> dict[str, Any]:
    pieces, parts = list[bytes](), 1
    while len(pieces) < parts:
        part = fetch(request := api.GetJobResult(job=job_id, part=len(pieces)))
        parts = part.parts
        pieces.append(vault.open(base64.b64decode(part.sealed), _context(request, parts)))
    return json.loads(zlib.decompress(b"".join(pieces)))


def _context(request: api.GetJobResult, parts: int) -> str:
    return f"part {request.part} of {parts} of job {request.job}"

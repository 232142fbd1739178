"""The bodies of the calls between gateways, the matcher and the verifier."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from pulsegate.cloud.bfv import PublicKeys
from pulsegate.cloud.statistics import LONGEST_BATCH
from pulsegate_fw.auth.recognizer import MOST_PEOPLE

ID = r"^[0-9a-f]{8,64}$"
Id = Annotated[str, Field(pattern=ID)]
ModelId = Annotated[str, Field(pattern=r"^[0-9a-f+]{16,33}$")]
Time = Annotated[int, Field(ge=0, le=2**40, description="Seconds since 1970")]

HEALTH_AUDIENCE = "health"  # the matcher's own, whose pseudonym is the one that it already knows


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Keys(Body):
    encrypting: bytes
    relinearising: bytes

    def public(self) -> PublicKeys:
        return PublicKeys(self.encrypting, self.relinearising)


class KeyId(Body):
    key_id: Id


class Enrollment(Body):
    version: Id
    replaces: list[Id] = Field(description="The versions that it may overwrite", max_length=8)
    key_id: Id
    gateways: list[Id] = Field(description="Those that may verify the person", max_length=64)
    templates: dict[ModelId, bytes] = Field(max_length=8)


class Attempt(Body):
    nonce: Id
    pseudonym: Id
    device: Id
    test: bool
    model: ModelId
    key_id: Id
    policy: Literal["standard", "lenient"]
    people: int = Field(ge=1, le=MOST_PEOPLE, description="Enrolled on the device")
    audience: str = Field(min_length=1, max_length=256, pattern=r"^[!-~]+$")


class Probe(Body):
    attempt: Attempt
    probe: bytes


class Match(Body):
    """The receipt is the matcher's signature on the attempt, its gateway and the result."""

    receipt: str
    result: bytes


class Verdict(Body):
    accepted: bool
    token: str | None = None


class Readings(Body):
    batch: Id
    key_id: Id
    started_at: Time
    count: int = Field(ge=1, le=LONGEST_BATCH)
    test: bool = Field(description="From a test board, and read only with a test board's token")
    verified: bool
    rates: bytes


class Sums(Body):
    count: int
    total: bytes
    squares: bytes


class Statistics(Body):
    key_id: Id
    verified: Sums
    unverified: Sums


class Done(Body):
    pass

"""The gateway's MQTT API. The client, the handlers and docs/asyncapi.json all come from these."""

from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from pulsegate.store.devices import DEVICE_ID
from pulsegate.store.jobs import State
from pulsegate.store.names import checked_name

Name = Annotated[
    str, AfterValidator(checked_name), Field(description="1 to 64 printable characters")
]
DeviceId = Annotated[str, Field(pattern=f"^{DEVICE_ID}$")]
CloudId = Annotated[str, Field(pattern=r"^[0-9a-f]{8,64}$")]
JobId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
DataPath = Annotated[str, Field(pattern=r"^[^\x00]+$")]
DataPaths = Annotated[
    list[DataPath],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1),
]
Policy = Literal["standard", "lenient"]
PageSize = Annotated[int, Field(ge=1, le=500)]
Cursor = Annotated[str, Field(pattern=r"^[^\x00]*$", description="The last page's `next`")]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True)


class Done(Message):
    """Nothing more to say."""


class DeviceState(Message):
    device: str
    label: str
    test: bool
    policy: str
    revoked: bool
    people: list[str]
    online: bool | None = Field(description="Null if another gateway serves it")
    wearer: str | None
    attention: str | None = Field(description="What is wrong, as an event's reason")


class Devices(Message):
    devices: list[DeviceState]
    next: str | None


class Person(Message):
    person: str
    devices: list[str]
    must_enroll_again: str | None = Field(None, description="Why their enrollment admits nobody")


class People(Message):
    people: list[Person]
    next: str | None


class NewDevice(Message):
    """Its key is not sent. Both sides derive it from the operator's key and this id."""

    device: str
    test: bool


class Window(Message):
    """The device's events tell how it goes."""

    person: str
    device: str
    window_s: int


class Sittings(Message):
    person: str
    sittings: int


class Health(Message):
    gateway: str
    version: str
    share: str
    uptime_s: int
    policy: str
    people: int
    devices: int
    online: int
    wearers: int
    ports: dict[str, bool] = Field(description="Whether each is open")
    problems: list[str]


Result = TypeVar("Result", bound=Message)
ACTIONS: "dict[str, type[Request[Any]]]" = {}


class Request(BaseModel, Generic[Result]):
    model_config = ConfigDict(frozen=True, extra="forbid")

    action: ClassVar[str]
    result: ClassVar[type[Message]]
    changes: ClassVar[bool]  # whether repeating it could do harm

    def __init_subclass__(
        cls, action: str = "", result: type[Message] = Done, changes: bool = True
    ) -> None:
        if action:
            cls.action, cls.result, cls.changes = action, result, changes
            ACTIONS[action] = cls


class AddDevice(Request[NewDevice], action="add_device", result=NewDevice):
    """Add a device. A test device accepts injected signal, and its leases say so."""

    test: bool = False
    label: Name | None = None


class ListDevices(Request[Devices], action="list_devices", result=Devices, changes=False):
    """List devices, by id."""

    after: Cursor = ""
    limit: PageSize = 100


class LabelDevice(Request[Done], action="label_device"):
    """Name a device."""

    device: DeviceId
    label: Name


class RevokeDevice(Request[Done], action="revoke_device"):
    """Stop a device's leases for good, and take its people off it when it is next attached."""

    device: DeviceId


class OpenWindow(Request[Window]):
    person: Name
    device: DeviceId


class Enroll(OpenWindow, action="enroll", result=Window):
    """Enroll whoever wears the device in the next two minutes."""


class Extend(OpenWindow, action="extend", result=Window):
    """Add the device's present wearing to a person's enrollment."""

    force: bool = Field(False, description="Even if it is nothing like them")


class Confirm(OpenWindow, action="confirm", result=Window):
    """Vouch that the device's wearer is this person, and so open their session."""


class Cancel(Request[Done], action="cancel"):
    """Close the device's window, if one is open."""

    device: DeviceId


class ListPeople(Request[People], action="list_people", result=People, changes=False):
    """List people, by name."""

    after: Cursor = ""
    limit: PageSize = 100


class Undo(Request[Sittings], action="undo", result=Sittings):
    """Take back the last day that was added to a person's enrollment, or learnt."""

    person: Name


class Erase(Request[Done], action="erase"):
    """Erase a person, and destroy the key to their data."""

    person: Name


class Assign(Request[Done], action="assign"):
    """Let a person use a device, with no new enrollment."""

    person: Name
    device: DeviceId


class Unassign(Request[Done], action="unassign"):
    """Take a person off a device. They stay enrolled."""

    person: Name
    device: DeviceId


class SetPolicy(Request[Done], action="set_policy"):
    """Set the gateway's policy, or one device's. With no policy, a device follows the gateway."""

    policy: Policy | None = None
    device: DeviceId | None = None


class Pseudonym(Message):
    pseudonym: str


class SealedToken(Message):
    """The broker must not read it. Its key is derived from the operator's."""

    accepted: bool
    sealed: str | None


class GiveConsent(Request[Pseudonym], action="consent", result=Pseudonym):
    """Record that a person agrees to the cloud. This gateway may always verify them."""

    person: Name
    gateways: list[CloudId] = Field(default=[], max_length=63, description="Others that may")
    heart_rates: bool = False
    pseudonym: CloudId | None = Field(default=None, description="If another gateway enrolled them")


class Withdraw(Request[Done], action="withdraw"):
    """Withdraw a person's consent, which erases the cloud's copy."""

    person: Name


class GetToken(Request[SealedToken], action="cloud_token", result=SealedToken, changes=False):
    """Have the cloud verify someone who holds a lease, for a token that a service will take."""

    person: Name
    audience: str = Field(max_length=256, pattern=r"^[!-~]+$")


class GetHealth(Request[Health], action="health", result=Health, changes=False):
    """Report on the gateway."""


class JobState(Message):
    job: str
    action: str
    model: str
    state: State
    stage: str = Field(description="While it runs: what it is doing")
    done: int
    total: int


class Jobs(Message):
    jobs: list[JobState]


class ResultPart(Message):
    """The parts, opened and joined, are JSON compressed with zlib."""

    parts: int
    sealed: str = Field(description="In base 64")


class SubmitJob(Request[JobState]):
    """Paths are relative to the gateway's data folder."""


class _OnRecordings(SubmitJob):
    model: Name
    rate_hz: float | None = None
    signal: Literal["ecg", "ppg", "eog"] | None = None
    column: str | None = None


class BatchFit(_OnRecordings, action="batch_fit", result=JobState):
    """Queue the fit of a model on a folder that has a folder of recordings for each person."""

    folder: DataPath
    recipe: str | None = None
    replace: bool = False
    report: bool = False


class BatchEnroll(_OnRecordings, action="batch_enroll", result=JobState):
    """Queue the addition of a person to a fitted model of a default recipe."""

    person: Name
    files: DataPaths


class BatchIdentify(_OnRecordings, action="batch_identify", result=JobState):
    """Queue the identification of files, or of all in some folders."""

    files: DataPaths


class BatchVerify(_OnRecordings, action="batch_verify", result=JobState):
    """Queue the verification of files as one person's."""

    person: Name
    files: DataPaths


class BatchReproduce(SubmitJob, action="batch_reproduce", result=JobState):
    """Queue the reproduction of a paper."""

    recipe: str
    data: DataPath | None = None
    people: int | None = Field(default=None, ge=3)
    seconds: float | None = Field(default=None, ge=6, le=600)
    report: bool = False


class GetJob(Request[JobState], action="job_status", result=JobState, changes=False):
    """Report on a job."""

    job: JobId


class ListJobs(Request[Jobs], action="list_jobs", result=Jobs, changes=False):
    """List jobs, newest first. Finished ones are kept for a week."""

    limit: PageSize = 100


class CancelJob(Request[JobState], action="cancel_job", result=JobState):
    """Stop a job, or take it out of the queue. One that has finished stays as it is."""

    job: JobId


class GetJobResult(Request[ResultPart], action="job_result", result=ResultPart, changes=False):
    """Fetch part of a finished job's result, or of its error."""

    job: JobId
    part: int = Field(default=0, ge=0)


class Event(Message):
    """Not signed: show it, but unlock on leases only."""

    event: str
    device: str
    test: bool
    person: str | None = None
    reason: str | None = None
    method: str | None = None
    percent: int | None = None
    matches: str | None = Field(None, description="Whose heartbeat is `already_enrolled`")

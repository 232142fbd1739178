"""Failures that have a stable code."""

from pulsegate_models.errors import BadInput

CODES = {
    "unauthorized": "The request is not signed with this gateway's operator key",
    "expired": "The request has expired",
    "bad_request": "An argument is missing or wrong, or the request is too large",
    "unknown_action": "There is no such action",
    "rate_limited": "Too many requests came at once; send it again",
    "storage_failed": "The store could not be written, and nothing changed; send it again",
    "unknown_person": "Nobody of that name is enrolled, or not on that device",
    "unknown_device": "There is no such device",
    "revoked": "The device has been revoked",
    "device_offline": "The device is not attached",
    "not_ready": "The device stands alone, or runs a model that the gateway lacks",
    "busy": "The device is already enrolling or confirming someone",
    "name_taken": "Someone of that name is already enrolled, or a model has it",
    "device_full": "A device holds at most five people",
    "already_enrolled": "That heartbeat is already on the device, under another name",
    "nothing_to_undo": "Nothing has been added to the enrollment",
    "no_cloud": "The gateway has no cloud; set `cloud` in gateway.toml",
    "no_consent": "The person has not agreed to the cloud",
    "not_wearing": "The person holds no live lease on this gateway",
    "cloud_down": "The cloud is out of reach",
    "cloud_refused": "The cloud refused, for the reason in the message",
    "unknown_model": "There is no fitted model of that name",
    "model_invalid": "Someone in the fitted model was erased",
    "unknown_job": "There is no such job",
    "queue_full": "A hundred jobs are waiting already",
    "not_finished": "The job has not finished",
    "job_failed": "Made by the client: the job failed or was cancelled, as the message says",
    "no_response": "Made by the client: no gateway answered in time",
}


class Refused(BadInput):
    """`code` is one of CODES, and is stable. The message is for people."""

    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(message or CODES[code][0].lower() + CODES[code][1:])
        self.code = code

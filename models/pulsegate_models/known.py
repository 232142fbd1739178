"""The models that a service keeps loaded, and what the shipped ones make of stored enrollments."""

import threading
from collections.abc import Mapping
from functools import cache

from pulsegate_fw.auth.recognizer import DEFAULT_POLICY
from pulsegate_models.model import KINDS, Model, Template, UnusableEnrollment, load_model

_shipped = cache(load_model)
_turn = threading.Lock()  # a model has one set of buffers


class Models:
    """The shipped models and the operator's own. Each board says which it runs."""

    def __init__(self, *own: Model) -> None:
        loaded = [*map(load_model, KINDS), *own]
        self._files = {model.id: list(model.files.values()) for model in loaded}
        self._load = cache(lambda model_id, policy: Model(self._files[model_id], policy))

    def all(self) -> list[Model]:
        return [self._load(model_id, DEFAULT_POLICY) for model_id in self._files]

    def find(self, model_id: str, policy: str) -> Model | None:
        return self._load(model_id, policy) if model_id in self._files else None


def problem_of(template: Template) -> str | None:
    """Why this enrollment admits nobody, if it does not."""
    with _turn:
        try:
            _shipped(template.kind).references(template)
        except UnusableEnrollment as error:
            return error.reason
    return None


def twin_of(template: Template, others: Mapping[str, Template]) -> str | None:
    """Whose session one of this enrollment's days would open."""
    with _turn:
        model = _shipped(template.kind)
        known, days = model.usable(others), model.usable({"": template}).get("", [])
        return next(filter(None, (model.recognizer.identify(day, known) for day in days)), None)

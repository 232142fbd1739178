"""The models that a service can be asked for, by their ids."""

from functools import cache

from pulsegate_fw.auth.recognizer import DEFAULT_POLICY
from pulsegate_models.model import KINDS, Model, load_model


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

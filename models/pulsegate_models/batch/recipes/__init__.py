"""The recipes by name. Those of the papers are imported when asked for, as they are heavy."""

from collections.abc import Sequence
from importlib import import_module

from pulsegate_models.batch.recipe import Recipe
from pulsegate_models.datasets.record import Record
from pulsegate_models.errors import BadInput
from pulsegate_models.extras import needs_extra
from pulsegate_models.model import kind_for

_MODULES = {
    "embedding": ("ecg", "ppg", "fused"),
    "blink_template": ("blink-template",),
    "ecg_ensemble": ("ecg-ensemble",),
    "eog_blink": ("eog-blink", "eog-blink-ica"),
    "ppg_bilstm": ("ppg-bilstm", "ppg-lstm", "ppg-bilstm-features", "ppg-lstm-features"),
    "fusion_bilstm": ("fusion-bilstm",),
}
NAMES = {name: module for module, names in _MODULES.items() for name in names}


def recipe_named(name: str) -> Recipe:
    if name not in NAMES:
        raise BadInput(f"there is no recipe {name}, only {', '.join(NAMES)}")
    with needs_extra("batch"):
        module = import_module(f"{__name__}.{NAMES[name]}")
    return next(recipe for recipe in module.RECIPES if recipe.name == name)


def default_recipe(records: Sequence[Record]) -> Recipe:
    """For the signals of the first that can be read."""
    problems = []
    for record in records:
        try:
            signals = set(record.load().signals)
        except BadInput as error:
            problems.append(str(error))
        else:
            return recipe_named("blink-template" if signals == {"eog"} else kind_for(signals))
    raise BadInput("\n".join(["none of the recordings can be read", *problems[:5]]))

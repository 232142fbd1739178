"""The protocols that count events and beats, rather than compare scores."""

from collections.abc import Callable
from pathlib import Path

from pulsegate_models.evaluation.beats import evaluate_beats
from pulsegate_models.evaluation.bench import Table
from pulsegate_models.evaluation.front_ends import drowning_waves, front_ends
from pulsegate_models.evaluation.full_boards import full_boards
from pulsegate_models.evaluation.holding import bidmc_holding, nr2_holding
from pulsegate_models.evaluation.rhythms import cinc2017_rhythms, mitdb_rhythms
from pulsegate_models.evaluation.two_hearts import bidmc_two_hearts
from pulsegate_models.evaluation.visits import visits
from pulsegate_models.model import Model

# Each with the kind of model that it measures by default.
SURVEYS: dict[str, tuple[str, Callable[[Model, Path], Table]]] = {
    "visits": ("ecg", visits),
    "front-ends": ("ecg", front_ends),
    "drowning-waves": ("ecg", drowning_waves),
    "full-boards": ("ecg", full_boards),
    "bidmc-holding": ("ecg", bidmc_holding),
    "nr2-holding": ("ppg", nr2_holding),
    "bidmc-two-hearts": ("fused", bidmc_two_hearts),
    "mitdb-rhythms": ("ecg", mitdb_rhythms),
    "cinc2017-rhythms": ("ecg", cinc2017_rhythms),
    "mitdb-beats": ("ecg", lambda model, root: evaluate_beats(root)),
}

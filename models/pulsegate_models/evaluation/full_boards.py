"""How many impostors a board admits when it holds the most people, each with the most days."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.auth.roster import MOST_SITTINGS
from pulsegate_models.evaluation.attempts import attempt, enrolled
from pulsegate_models.evaluation.bench import Table
from pulsegate_models.evaluation.protocols import PROTOCOLS
from pulsegate_models.model import Model

_PROTOCOLS = ("ecg-id-same-day", "heartprint-weeks", "ptb-xl-days", "ptb-xl-days-lead-ii")
_ATTEMPTS = 20_000  # in each protocol


def full_boards(model: Model, root: Path) -> Table:
    """Nobody was recorded on so many days, so each day is another person's: the worst case."""
    table: Table = {}
    recognizer, rng = model.recognizer, np.random.default_rng(0)
    for name in tqdm(_PROTOCOLS, "full boards", disable=None, leave=False):
        trial = PROTOCOLS[name].trial(root)
        templates = {person: enrolled(model, own) for person, own in trial.enrollments.items()}
        days = {person: one.references[0] for person, one in templates.items() if one}
        attempts = [(probe.person, attempt(model, probe.load())) for probe in trial.probes]
        made = opened = 0
        while made < _ATTEMPTS:
            chosen = rng.choice(list(days), (MOST_PEOPLE, MOST_SITTINGS), replace=False)
            board = {own[0]: recognizer.with_mean([days[one] for one in own]) for own in chosen}
            for seen in (seen for person, seen in attempts if person not in chosen):
                made += 1
                opened += any(recognizer.identify(look, board) is not None for look in seen)
        table[name] = {
            "impostor_attempts": made,
            "false_accepts": opened,
            "false_accept_rate": opened / made,
        }
    return table

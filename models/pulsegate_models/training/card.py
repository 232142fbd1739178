"""The model card that goes with a trained file."""

from collections import Counter

from pulsegate_fw.auth.recognizer import Embedder
from pulsegate_fw.vectors import PERFECT_MATCH
from pulsegate_models.datasets.catalog import CATALOG
from pulsegate_models.training import network
from pulsegate_models.training.calibrate import FALSE_ACCEPT_RATES, SAFETY_FACTOR, Calibration
from pulsegate_models.training.corpus import TRAINING_SETS, Person


def model_card(
    file: bytes, command: str, trained_on: list[Person], calibration: Calibration, cosine: float
) -> str:
    people = Counter(person.source for person in trained_on)
    data_rows = "\n".join(
        f"| {name} | {people[name] or 'noise only'} | {calibration.impostor_attempts.get(name, 0)} "
        f"| {CATALOG[name].credit} | {CATALOG[name].terms} |"
        for name in TRAINING_SETS
    )
    threshold_rows = "\n".join(
        f"| `{policy}`, {FALSE_ACCEPT_RATES[policy]:.1%} of impostors | "
        + " | ".join(f"{threshold / PERFECT_MATCH:.3f}" for threshold in thresholds)
        + " |"
        for policy, thresholds in calibration.opening.items()
    )
    filters = ", ".join(str(count) for count, _, _ in network.CONVOLUTIONS)
    return f"""\
# Model card: ECG embedding

Maps a summary beat of single-lead ECG to an embedding, for recognising a wearer who was enrolled
and never trained on. It is a second factor and a continuity check, not a medical device.

| | |
|---|---|
| Id | `{Embedder(file).id}`, the start of the file's SHA-256 |
| File | {len(file):,} bytes of fully int8 TensorFlow Lite |
| Network | Convolutions of {filters} filters, an LSTM of {network.LSTM_UNITS}, \
and {network.EMBEDDING_SIZE} outputs |
| Made by | `{command}` |
| Quantisation | The mean cosine between int8 and float embeddings is {cosine:.4f}, \
on validation people |

## Data

All of it is real signal. Validation people set the thresholds, and never the weights. Heartprint's
people whose id is 0 or 1 modulo 4 are kept for tests, as is all of ecg-id. cinc2017 has no ids, so
each of its records counts as a person.

| Set | People trained on | Validation impostor attempts | Credit | Terms |
|---|---|---|---|---|
{data_rows}

## Thresholds

These are cosines, and the file carries them. Each is the strictest that any one set calls for, at
1/{SAFETY_FACTOR} of the stated rate. The sets are small, so the far tail is an estimate.

| To open, with this many people enrolled | 1 | 2 | 3 | 4 | 5 |
|---|---|---|---|---|---|
{threshold_rows}

To hold a session: {calibration.holding / PERFECT_MATCH:.3f}.

## Limits

The training signal is lead I or finger to finger, at rest. Other placements, exercise and
children are untested, and so are differences in error rates by age, sex or heart condition.
`pulsegate evaluate` measures the model on test people.
"""

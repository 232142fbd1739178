"""Training a model, and measuring one."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli.common import PATH, data_option, json_option, model_option, policy_option, report
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate_models.evaluation.beats import BeatReport
    from pulsegate_models.evaluation.recognition import RecognitionReport


@click.command()
@data_option
@click.option("--out", type=PATH, default="ecg.tflite", show_default=True, help="The model's file.")
@click.option("--steps", type=click.IntRange(min=20), default=10_000, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@json_option
def train(data: Path | None, out: Path, steps: int, seed: int) -> None:
    """Train an ECG model, and write it as int8 with its model card."""
    from pulsegate_models.datasets.catalog import data_root

    try:
        from pulsegate_models.training.pipeline import train_model
    except ModuleNotFoundError as error:
        raise BadInput(
            f"training needs {error.name}; in the checkout, run: pip install '.[train]'"
        ) from error

    card = out.with_suffix(".md")
    for path in (out, card):
        if path.exists():
            raise BadInput(f"{path} exists; move it, or choose another name with --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    trained = train_model(data or data_root(), steps, seed)
    out.write_bytes(trained.file)
    card.write_text(trained.card, encoding="utf-8")
    report(
        {"model": str(out), "card": str(card), "int8_cosine": trained.int8_cosine},
        f"wrote {out} and {card}; int8 and float embeddings agree to {trained.int8_cosine:.4f}",
    )


@click.command()
@click.argument("protocol")
@data_option
@policy_option
@model_option
@json_option
def evaluate(protocol: str, data: Path | None, policy: str, model: str) -> None:
    """Measure a model on people whom it never saw.

    PROTOCOL is heartprint-weeks, heartprint-years, ecg-id-same-day, ecg-id-cross-day, or
    mitdb-beats for the beat detector.
    """
    from pulsegate_models.datasets.catalog import data_root
    from pulsegate_models.evaluation.beats import BEAT_PROTOCOL, evaluate_beats
    from pulsegate_models.evaluation.protocols import PROTOCOLS
    from pulsegate_models.evaluation.recognition import evaluate_recognition
    from pulsegate_models.model import load_model

    root = data or data_root()
    if protocol == BEAT_PROTOCOL:
        beats = evaluate_beats(root)
        report({"protocol": protocol} | vars(beats), f"{protocol}: {_describe_beats(beats)}")
    elif protocol in PROTOCOLS:
        loaded = load_model(model, policy)
        result = evaluate_recognition(loaded, PROTOCOLS[protocol](root))
        report(
            {"protocol": protocol, "model": loaded.id, "policy": policy} | vars(result),
            f"{protocol}: {_describe_recognition(result, policy)}",
        )
    else:
        known = ", ".join([*PROTOCOLS, BEAT_PROTOCOL])
        raise BadInput(f"there is no protocol {protocol}, only {known}")


def _describe_beats(result: "BeatReport") -> str:
    return (
        f"{result.reference_beats} reference beats in {result.records} records\n"
        f"  sensitivity  {result.sensitivity:.2%} ({result.missed} missed)\n"
        f"  precision    {result.precision:.2%} ({result.extra} extra)"
    )


def _describe_recognition(result: "RecognitionReport", policy: str) -> str:
    low, high = result.eer_interval
    return (
        f"{result.people} people, {result.probes} probes\n"
        f"  EER       {result.eer:.1%} (95% interval {low:.1%} to {high:.1%})\n"
        f"  rank-1    {result.rank_1:.1%}\n"
        f"  unusable  {result.failures_to_enroll} enrollments and "
        f"{result.failures_to_acquire} probes\n"
        f"  {policy:<9} refuses {result.owners_refused:.1%} of owners, and admits "
        f"{result.false_accepts} of {result.impostor_attempts} impostors "
        f"({result.false_accept_rate:.2%})"
    )

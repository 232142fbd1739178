"""Training a model, or adapting one."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from pulsegate.cli.common import PATH, data_option, json_option, reading_options, report
from pulsegate_models.errors import BadInput
from pulsegate_models.extras import needs_extra


@click.command()
@click.argument("kind", type=click.Choice(["ecg", "ppg"]), default="ecg")
@data_option
@click.option("--recordings", type=PATH, metavar="DIR", help="Adapt the shipped model to these.")
@reading_options
@click.option("--out", type=PATH, help="The model's file [default: KIND.tflite].")
@click.option("--steps", type=click.IntRange(min=20), help="More take longer, and may overfit.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@json_option
def train(
    kind: str,
    data: Path | None,
    recordings: Path | None,
    out: Path | None,
    steps: int | None,
    seed: int,
    **reading: Any,
) -> None:
    """Train a model, and write it as int8 with its thresholds and its model card.

    It learns from the public data sets, or with --recordings from your own: a folder for each of
    at least 8 people, which holds a file or a folder for each visit.
    """
    from pulsegate_models.datasets.catalog import data_root
    from pulsegate_models.datasets.own import own_records
    from pulsegate_models.model import load_model
    from pulsegate_models.recordings import read

    with needs_extra("train"):
        from pulsegate_models.training.pipeline import adapt_model, train_model

    if reading["signal"] not in (None, kind):
        raise BadInput(f"this would train a model for {kind}, which --signal contradicts")
    out = out or Path(f"{kind}.tflite")
    card = out.with_suffix(".md")
    for path in (out, card):
        if path.exists():
            raise BadInput(f"{path} exists; move it, or choose another name with --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    if recordings:
        reading["signal"] = kind
        records = own_records(recordings, partial(read, **reading))
        trained = adapt_model(load_model(kind).files[kind], records, steps, seed)
    else:
        trained = train_model(kind, data or data_root(), steps, seed)
    out.write_bytes(trained.file)
    card.write_text(trained.card, encoding="utf-8")
    figures = trained.figures
    lines = [f"wrote {out} and {card}; int8 agrees with float to {figures['int8_cosine']:.4f}"]
    if recordings:
        before, after = figures["eer_before"], figures["eer_after"]
        lines.append(f"EER on people left out of training: {before:.1%} before, {after:.1%} after")
    report({"model": str(out), "card": str(card)} | figures, "\n".join(lines))

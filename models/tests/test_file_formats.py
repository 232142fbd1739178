"""Formats other than text, and reading only the start of a file."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

import edfio
import h5py
import numpy as np
import pytest
import xlsxwriter

from pulsegate_models import recordings
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import read

WAVE = np.rint(500 + 400 * np.sin(np.arange(4000) / 37) + 30 * np.sin(np.arange(4000) / 3))
SAMPLES = WAVE.tolist()
NOON = datetime(2027, 1, 4, 12)


def save_wfdb(path, wave, per_frame=1):
    frames = np.c_[wave.reshape(-1, per_frame), wave[::per_frame]]
    frames.astype("<i2").tofile(path.with_suffix(".dat"))
    path.write_text(
        f"{path.stem} 2 {250 / per_frame} {len(frames)}\n"
        f"{path.stem}.dat 16x{per_frame} 1 16 0 0 0 0 ECG\n{path.stem}.dat 16 1 16 0 0 0 0 PLETH\n"
    )


def save_edf(path, wave, onsets=None):
    """A record lasts a second, and `onsets` moves those with two digits."""
    is_bdf = path.suffix == ".bdf"
    file, signal = (edfio.Bdf, edfio.BdfSignal) if is_bdf else (edfio.Edf, edfio.EdfSignal)
    limits = {"physical_range": (0, 1000), "digital_range": (0, 1000)}
    content = file([signal(wave, 250, label="ECG", **limits)], annotations=[]).to_bytes()
    for old, new in reversed((onsets or {}).items()):
        content = content.replace(b"+%d\x14" % old, b"+%d\x14" % new)
    path.write_bytes(content.replace(b"DF+C", b"DF+D", bool(onsets)))


def save_mat_73(path, wave):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["rec/ecg"], file["rec/Fs"] = wave[None], [[250.0]]
        file["rec/notes"] = np.ones((9000, 1), "u2")
        file["rec/notes"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_csv(path, wave):
    path.write_text("ms,ecg\n" + "".join(f"{4 * i},{v:.0f}\n" for i, v in enumerate(wave.tolist())))


def save_npy(path, wave):
    np.save(path, [np.arange(len(wave)) / 250, wave])


@pytest.mark.parametrize("per_frame", [4, 10])
def test_wfdb_with_several_samples_a_frame(tmp_path, per_frame):
    save_wfdb(path := tmp_path / "rec.hea", WAVE, per_frame)
    recording = read(path)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, SAMPLES)
    assert recording.ppg[::per_frame].tolist() == SAMPLES[::per_frame]
    assert read(path, signal="ppg").rate_hz == 250 / per_frame


@pytest.mark.parametrize("frames", [3999, 20_000, 30_001])
def test_wfdb_that_was_cut_off(tmp_path, frames, caplog):
    save_wfdb(path := tmp_path / "rec.hea", wave := np.tile(WAVE, 10))
    with path.with_suffix(".dat").open("r+b") as file:
        file.truncate(4 * frames + 1)
    assert read(path).ecg.tolist() == wave[:frames].tolist()
    assert f"ends after {frames} of 40000 frames" in caplog.text


@pytest.mark.parametrize("name", ["night.edf", "night.bdf"])
def test_edf_with_a_break(tmp_path, name):
    save_edf(path := tmp_path / name, WAVE, {second: second + 30 for second in range(12, 16)})
    np.testing.assert_array_equal(read(path).ecg, np.insert(WAVE, 3000, [np.nan] * 7500))
    save_edf(path, WAVE, {15: 11})
    with pytest.raises(BadInput, match="overlap at 11 s"):
        read(path)


def test_matlab_73(tmp_path):
    save_mat_73(path := tmp_path / "rec.mat", WAVE)
    recording = read(path)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, SAMPLES)


@pytest.mark.parametrize("time", [lambda i: i / 250, lambda i: NOON + timedelta(seconds=i / 250)])
def test_a_workbook(tmp_path, time):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        book.add_worksheet("About").write(0, 0, "Ann, seated")
        book.add_worksheet("Empty")
        book.add_worksheet("Motion").write_column(0, 0, ["x", *SAMPLES, *SAMPLES])
        sheet = book.add_worksheet("Heart")
        sheet.write_column(2, 1, ["Time", *map(time, range(len(WAVE)))])
        sheet.write_column(2, 2, ["ECG (µV)", *SAMPLES])
        sheet.write_formula(103, 2, "=NA()", None, "#N/A")
    recording = read(path)
    assert recording.rate_hz == 250
    np.testing.assert_array_equal(recording.ecg, np.where(np.arange(4000) == 100, np.nan, WAVE))


PACKETS = [(4 * i, SAMPLES[i : i + 16]) for i in range(0, len(SAMPLES), 16)]


@pytest.mark.parametrize(
    "document",
    [
        {"fs": 250, "ecg": SAMPLES, "rr": [800, 810], "who": "Ann"},
        {"body": {"samplingFrequencyHz": "250", "waveformSamples": SAMPLES}},
        {"ecg": SAMPLES, "sample_rate": 250, "motion": SAMPLES * 2},
        [[i / 250, value] for i, value in enumerate(SAMPLES)],
        [{"t": 4 * i, "value": value, "tag": "a"} for i, value in enumerate(SAMPLES)],
        [{"at": f"{NOON + timedelta(seconds=i / 250)}", "ecg": v} for i, v in enumerate(SAMPLES)],
        {"time": {i: i / 250 for i in range(4000)}, "ecg": dict(enumerate(SAMPLES))},
        {"log": {f"-N{i:x}": {"ms": 4 * i, "ecg": value} for i, value in enumerate(SAMPLES)}},
        [{"ms": 4 * i, "ecg": value, "acc": [0, 1, i % 3]} for i, value in enumerate(SAMPLES)],
        {"fs": 250, "packets": [samples for _, samples in PACKETS]},
        [{"sampleRate": 250, "samples": samples} for _, samples in PACKETS],
        {
            "data": [
                {sensor: {"Timestamp": time, "Samples": samples * times}}
                for time, samples in PACKETS
                for sensor, times in (("acc", 2), ("ecg", 1))
            ]
        },
    ],
    ids=lambda document: str(document)[:30],
)
def test_json(tmp_path, document):
    (path := tmp_path / "rec.json").write_text(json.dumps(document, indent=1))
    recording = read(path)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, SAMPLES)


def test_a_word_for_lost_contact_in_json_is_a_gap(tmp_path):
    (path := tmp_path / "rec.json").write_text(json.dumps([*SAMPLES[:9], "!", *SAMPLES[10:]]))
    np.testing.assert_array_equal(read(path, 250).ecg, np.where(np.arange(4000) == 9, np.nan, WAVE))


def test_a_line_of_json_may_head_a_table(tmp_path):
    lines = ['{"fs": 250, "channels": [1]}', *map(str, SAMPLES)]
    (path := tmp_path / "rec.txt").write_text("\n".join(lines))
    recording = read(path)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, SAMPLES)


@pytest.mark.parametrize("name", ["rec.jsonl", "rec.txt"])
def test_json_lines_with_a_lost_packet_and_a_cut_off_end(tmp_path, name):
    lines = [json.dumps({"ms": time, "ecg": samples}) for time, samples in PACKETS]
    (path := tmp_path / name).write_text("\n".join([*lines[:50], *lines[51:], '{"ms": 1']))
    np.testing.assert_array_equal(
        read(path).ecg, np.where(np.arange(4000) // 16 == 50, np.nan, WAVE)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"ecg": [1, 2', "not a readable JSON file"),
        ('{"ecg": [1, "two", 3]}', "ecg is not all numbers"),
        ('{"name": "Ann"}', "not a table of numbers"),
        ('{"a":' * 40 + "1" + "}" * 40, "nested more than 32 deep"),
        ("[" * 100_000, "not a readable JSON file"),
    ],
    ids=range(5),
)
def test_json_that_is_refused(tmp_path, text, message):
    (path := tmp_path / "rec.json").write_text(text)
    with pytest.raises(BadInput, match=message):
        read(path, 250)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("rec.csv", save_csv),
        ("rec.hea", save_wfdb),
        ("rec.edf", save_edf),
        ("rec.bdf", save_edf),
        ("rec.mat", save_mat_73),
        ("rec.npy", save_npy),
    ],
)
def test_only_the_start_is_read_if_no_more_is_wanted(tmp_path, name, save, monkeypatch):
    save(path := tmp_path / name, wave := np.tile(WAVE, 50))
    assert read(path, seconds=1e6).ecg.tolist() == wave.tolist()
    table, rows = recordings.open_table(path), []

    def counted(columns):
        for block in table.blocks(columns):
            rows.append(len(block))
            yield block

    monkeypatch.setattr(recordings, "open_table", lambda _: replace(table, blocks=counted))
    start = read(path, seconds=30)
    assert (start.rate_hz, start.ecg.tolist()) == (250, wave[:7500].tolist())
    assert sum(rows) < len(wave) / 4


@pytest.mark.parametrize("seconds", [0, -1, float("nan")])
def test_seconds_must_be_above_zero(seconds):
    with pytest.raises(BadInput, match="above 0"):
        read("any.csv", seconds=seconds)

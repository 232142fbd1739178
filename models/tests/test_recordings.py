from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import edfio
import numpy as np
import pytest
import wfdb
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, columns, read
from pulsegate_models.recordings.text.rows import Rows

VALUES = [0.5, -1.25, 3.0, 2.5, -0.75]


def table(header, row, step=0.004):
    rows = [row.format(t=f"{i * step:.10g}", v=value) for i, value in enumerate(VALUES)]
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "recording.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        table("time,ecg", "{t},{v}"),
        table("time,ecg", "{t},{v}").replace("\n", "\r\n"),
        table("time,ecg", "{t},{v}").replace("\n", "\n\n,\n"),
        table("time;ecg;", "{t};{v};").replace(".", ","),
        table("Time [s]\tLead I", "{t}\t{v}\t"),
        table("time,ecg\ns,mV", "{t},{v}"),
        table("t   value", "  {t}   {v}"),
        table('"time","ECG (mV)"', '"{t}","{v}"'),
        table("My recording\n\n# by hand\nTIME, ECG", "{t}, {v}"),
        table("who,time_ms,ecg,notes", "ann,{t},{v},", step=4),
        table("timer,ecg", "{t},{v}", step=4),
        table("timestamp,ecg", "{t},{v}", step=4e6),
        table("Sample Rate,250 hertz\nUnit,µV\n", "{v}"),
        table("# sampling rate: 250", "{v}").replace(".", ","),
        table("Sample rate,250\ntime,ecg", "{t},{v}"),
        table("", "{t},{v}"),
        table("", "{t} {v}").replace(".", ","),
        table("# time_s,ecg,other", "{t},{v},{v}"),
        table("Zeit;EKG", "{t};{v}"),
        table("n,Time (min),ecg", "1,{t},{v}", step=0.004 / 60),
        table("time,ecg\nus,mV", "{t},{v}", step=4000),
        table("time,ecg\n-,-", "{t},{v}"),
        table("who,ms,ecg", "Ann Lee,{t},{v}", step=4),
        table("", "ms={t}, ECG={v}", step=4),
        table("% fs = 0.25 kHz", "{v}"),
        table("time,ecg", "{t},{v}").replace("-", "\N{MINUS SIGN}"),
        table("time,ecg", "{t},{v}") + "0.02",
        table("time,ecg", "{t},{v}") + "\nEnd of recording\nSamples,5\n",
        table("time,ecg", "{t},{v}").replace("0.008", "time,ecg\n0.008"),
        table("time,heart rate,ecg", "{t},72,{v}"),
    ],
)
def test_tables_as_people_save_them(saved, text):
    recording = read(saved(text))
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    assert read(saved(table("time,ecg (µV)", "{t},{v}"), encoding)).ecg.tolist() == VALUES


def test_counters_and_digital_lines_are_not_the_signal(saved):
    rows = [f"{i % 4}\t{i // 3}\t1\t{value}\t" for i, value in enumerate(VALUES)]
    assert read(saved("\n".join(['# {"sampling rate": 250}', *rows]))).ecg.tolist() == VALUES


def test_options_settle_what_a_file_leaves_open(saved):
    path = saved(table("a,b", "7,{v}"))
    assert read(path, rate_hz=100, column="B").ecg.tolist() == VALUES
    assert read(path, rate_hz=100, column=1, signal="ppg").ppg.tolist() == VALUES


def test_named_signals_are_all_read(saved):
    path = saved(table("time,pleth,II", "{t},1,{v}"))
    assert set(read(path).signals) == {"ecg", "ppg"}
    assert set(read(path, signal="ecg").signals) == {"ecg"}


@pytest.mark.parametrize("row", ["{v}", "{v},{t}", "{t};{v}"])
def test_a_spreadsheets_error_is_a_gap_and_no_comment(saved, row):
    text = table(row.format(t="time", v="ecg"), row).replace("3.0", "#N/A")
    assert np.flatnonzero(np.isnan(read(saved(text), rate_hz=250).ecg)).tolist() == [2]


@pytest.mark.parametrize(
    "row", ["{t:%F %T.%f},{v}", "{v:,};{t:%I:%M:%S,%f %p}", "{t:%T.%f} -> ecg:{v}", "{n}\t{v}"]
)
def test_numpy_reads_what_a_look_at_each_line_does(saved, row, monkeypatch):
    start, values = datetime(2027, 1, 4, 23, 59, 58), 1000 + 50 * np.sin(np.arange(3000))
    lines = [
        row.format(t=start + timedelta(milliseconds=4 * i), n=4 * i, v=value)
        for i, value in enumerate(values.round(2).tolist())
    ]
    lines[2000] = row.format(t=start + timedelta(seconds=8), n=8000, v=np.nan).replace("nan", "NA")
    for place, mark in ((2900, "% "), (2500, "//"), (1700, "#")):
        lines.insert(place, mark + lines[place])
    path = saved("\n".join(lines).replace("ecg:NA", "NA"))
    quick = read(path)
    assert (quick.rate_hz, len(quick), quick.missing_samples("ecg")) == (250, 3000, 1)
    monkeypatch.setattr(Rows, "_all_at_once", Mock(side_effect=ValueError))
    monkeypatch.setattr(Rows, "_is_whole", Mock(return_value=False))
    np.testing.assert_array_equal(read(path).ecg, quick.ecg)


def test_numbers_without_a_point_need_not_be_whole(saved):
    samples = read(saved("ecg\n1\n5e-1\n99999999999999999999\n"), rate_hz=250).ecg
    assert samples.tolist() == [1, 0.5, 1e20]


def test_an_empty_cell_is_a_missing_sample(saved):
    samples = read(saved("time,ecg\n0,\n0.004,1\n0.008,NaN\n0.012,4\n0.016,5\n")).ecg
    assert np.isnan(samples).tolist() == [True, False, True, False, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("time,ecg\n", "no rows of numbers"),
        (table("time,ecg", "{t},"), "no column of samples"),
        ("\x00\x01\xfe\x80" * 50, "neither a text table|no rows of numbers"),
        (table("ecg", "{v}"), "give --rate"),
        (table("fs=250\necg", "{v}").replace("3.0", "#REF!"), "line 5: .* is no number"),
        (table("time,ecg", "{t},{v}").replace("0.5", "#DIV/0!"), "line 2: .* is no number"),
        (table("time,ecg", "{t},{v}", step=1), "unit of column time is unclear"),
        (table("time,ecg", "{t},{v}", step=-0.004), "do not rise"),
        (table("time_s,ecg", "{t},{v}") + "5,1\n", "jumps by 4.98"),
        (table("Sample rate,500\ntime_s,ecg", "{t},{v}"), "states a rate of 500 Hz, but column"),
        (table("0,1", "{t},{v}", step=1).replace("0,1\n", ""), "give --rate"),
        (table("time,a,b", "{t},{v},{v}"), "--column: 0 .a., 1 .b."),
        (table("time,ecg", "{t},{v}") + "0.02,oops\n", "line 7: 'oops' in column ecg"),
    ],
)
def test_errors_name_the_file_and_the_cause(saved, text, message):
    with pytest.raises(BadInput, match=f"recording.csv: .*({message})"):
        read(saved(text))


WAVE = np.round(500 + 400 * np.sin(np.arange(2000) / 7), 1)
NOON = datetime(2026, 1, 2, 12, 59, 57, tzinfo=UTC)
MIDNIGHT = NOON + timedelta(hours=11)


def stamped(stamp, rows=range(2000), header="timestamp,ecg", row="{},{}"):
    return "\n".join([header, *(row.format(stamp(i / 250), WAVE[i]) for i in rows)]) + "\n"


def clock(start, form):
    return lambda seconds: f"{start + timedelta(seconds=seconds):{form}}"


@pytest.mark.parametrize(
    "text",
    [
        stamped(clock(MIDNIGHT, "%Y-%m-%dT%H:%M:%S.%f%z")),
        stamped(clock(MIDNIGHT, "%d/%m/%Y %H:%M:%S.%f")),
        stamped(clock(NOON, "%m/%d/%Y %I:%M:%S.%f %p")),
        stamped(clock(NOON, "%d.%m.%Y;%H:%M:%S,%f"), header="date;time;ecg", row="{};{}"),
        stamped(clock(NOON, "%Y-%m-%d %H:%M:%S.%f"), header="when ecg", row="{} {}"),
        stamped(clock(NOON, "%H:%M:%S.%f"), header="", row="{} -> {}"),
        stamped(clock(NOON, "%H:%M:%S.%f"), header="", row="{0} -> ECG:{1},other:{1}"),
        stamped(clock(NOON, "%Y-%m-%d %H:%M:%S")) + "Total,999999\n",
        stamped(lambda s: clock(NOON, "%M:%S.%f")(s)[:7]),
        stamped(lambda s: 1767358797 + s),
        stamped(lambda s: 1767358797000 + round(s * 250) // 25 * 100),
        stamped(lambda s: 1767358797 * 10**9 + round(s * 10**9)),
        stamped(lambda s: 2 * 10**9 + round(s * 10**6)),
        stamped(lambda s: f"{46024.5 + s / 86400:.12f}"),
        stamped(lambda s: round(1000 * s) + 3 * (round(s * 250) % 7 == 3)),
        stamped(lambda s: 9_000_000 * (s > 0) + round(1000 * s)),
    ],
    ids=lambda text: text.split("\n")[3],
)
def test_every_kind_of_clock(saved, text):
    recording = read(saved(text))
    assert recording.rate_hz == pytest.approx(250, rel=5e-4)
    assert recording.ecg.tolist() == WAVE.tolist()


@pytest.mark.parametrize("rate_hz", [None, 250])
@pytest.mark.parametrize("lost", [1, 10, 500])
def test_lost_rows_stay_a_gap(saved, lost, rate_hz, caplog):
    rows = [*range(700), *range(700 + lost, 2000)]
    recording = read(saved(stamped(lambda s: round(1000 * s), rows)), rate_hz)
    assert (recording.rate_hz, recording.missing_samples("ecg")) == (250, lost)
    assert recording.ecg[rows].tolist() == WAVE[rows].tolist()
    assert f"{lost} of 2000 samples are missing" in caplog.text


@pytest.mark.parametrize("rate_hz", [360, 400, 512, 800, 860, 1100, 2000])
def test_times_rounded_to_milliseconds_are_no_gaps(saved, rate_hz):
    recording = read(saved(stamped(lambda s: int(s * 250 / rate_hz * 1000), header="ms,ecg")))
    assert (recording.rate_hz, len(recording)) == (pytest.approx(rate_hz, rel=1e-3), len(WAVE))


def test_a_pause_between_bursts_is_not_guessed_at(saved):
    path = saved(stamped(lambda s: round(s * 250) // 25 * 100 + 2000 * (s >= 4)))
    with pytest.raises(BadInput, match=r"jumps by 2.1 s after sample 1000; .* --rate"):
        read(path)
    assert len(read(path, rate_hz=250)) == len(WAVE)


@pytest.mark.parametrize(
    "header", ["time,hr", "time,Heart Rate (bpm)", "time,pulse", "time,RR interval", "timestamp,x"]
)
@pytest.mark.parametrize("step", [1, 5, 1000])
def test_heart_rates_are_no_waveform(saved, header, step):
    start = 1767358797 * (1000 if step == 1000 else 1) * (header == "timestamp,x")
    rows = (f"{start + i * step},{70 + i * i % 11}" for i in range(600))
    with pytest.raises(BadInput, match="heart rates"):
        read(saved("\n".join([header, *rows])))


@pytest.mark.parametrize(
    ("row", "separator"), [('"{:,}"', ","), ("{:,.1f}", "\t"), ("{:_}", ";")], ids=range(3)
)
def test_grouped_thousands(saved, row, separator):
    values = [998, 1002, 870, 12345, 1000]
    rows = (f"{4 * i}{separator}{row.format(value)}" for i, value in enumerate(values))
    text = "\n".join([f"ms{separator}ecg", *rows]).replace("_", ".")
    assert read(saved(text)).ecg.tolist() == values


def test_one_long_row(saved):
    assert read(saved(",".join(map(str, WAVE))), rate_hz=250).ecg.tolist() == WAVE.tolist()


def test_infrared_is_taken_before_red(saved):
    assert read(saved(table("ms,ppg_red,ppg_ir", "{t},1,{v}", step=4))).ppg.tolist() == VALUES


def test_a_long_file_reads_as_its_parts_do(saved, monkeypatch, caplog):
    monkeypatch.setattr("pulsegate_models.recordings.text.lines._HEAD", 3000)
    monkeypatch.setattr("pulsegate_models.recordings.text.lines._BLOCK", 4000)
    monkeypatch.setattr(columns, "_LONG", 600)
    rows = [*range(1200), *range(1300, 2000)]
    text = stamped(clock(MIDNIGHT, "%H:%M:%S.%f"), rows).replace(
        "\n00:00:01.0", "\n# x\n00:00:01.0"
    )
    recording = read(saved(text))
    assert (recording.rate_hz, recording.missing_samples("ecg")) == (250, 100)
    assert recording.ecg[rows] == pytest.approx(WAVE[rows])
    read(saved(stamped(str).replace("\n6.0,", "\n6.0,oops,")))
    assert "line 1502: 'oops" in caplog.text


def test_numpy_and_matlab(tmp_path):
    times = np.arange(len(WAVE)) / 250
    np.save(tmp_path / "timed.npy", [times, WAVE])
    np.savez(tmp_path / "named.npz", ecg=WAVE, other=WAVE[::-1], fs=250)
    savemat(tmp_path / "timed.mat", {"t": times, "val": WAVE[:, None], "age": 40})
    savemat(tmp_path / "struct.mat", {"rec": {"ECG": WAVE, "Fs": 250.0, "name": "ann"}})
    for path in tmp_path.iterdir():
        recording = read(path)
        assert (recording.rate_hz, recording.ecg.tolist()) == (250, WAVE.tolist()), path


def test_edf_with_annotations_and_channels_at_two_rates(tmp_path):
    named = {
        "ECG": (WAVE, 250),
        "Pleth": (WAVE[::2], 125),
        "EEG Fp1": (-WAVE, 250),
        "Cz": (WAVE, 250),
    }
    signals = [edfio.EdfSignal(*signal, label=name) for name, signal in named.items()]
    path = tmp_path / "night.EDF"
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(1, None, "lights off")]).write(path)
    both = read(path)
    assert (both.rate_hz, both.ecg) == (250, pytest.approx(WAVE, abs=0.02))
    assert both.ppg[:-1] == pytest.approx(WAVE[:-1], abs=5)
    assert read(path, signal="ppg").rate_hz == 125
    assert read(path, signal="eog").eog_channels == ("EEG Fp1", "Cz")
    assert read(path, column="cz, eeg fp1").eog[:, 1] == pytest.approx(-WAVE, abs=0.02)


@pytest.mark.parametrize(
    "suffix", [".edf", ".bdf", ".mat", ".npy", ".npz", ".hea", ".xlsx", ".csv"]
)
@pytest.mark.parametrize(
    "content", [b"", b"0       \xff" * 99, bytes(range(256)) * 9], ids=range(3)
)
def test_damaged_files_are_refused_by_name(tmp_path, suffix, content):
    (path := tmp_path / f"torn{suffix}").write_bytes(content)
    with pytest.raises(BadInput, match="torn"):
        read(path)


FIELDS = ["0", "4", "8", "-1,5", "2.25", "1e400", "", "nan", "time", "ecg", '"', "12:00:01", "a:1"]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.sampled_from(FIELDS), max_size=3), max_size=8),
    st.sampled_from(",; \t"),
    st.sampled_from([None, 250]),
    st.sampled_from([1, 9]),
)
def test_any_text_is_read_or_refused(saved, rows, separator, rate_hz, repeats):
    lines = ["time" + separator + "ecg", *map(separator.join, rows * repeats)]
    try:
        recording = read(saved("\n".join(lines[len(rows) % 2 :])), rate_hz)
    except BadInput as error:
        refusal = str(error)
        assert "recording.csv: " in refusal
    else:
        assert 10 <= recording.rate_hz <= 100_000


def test_limits_are_met_before_anything_is_read(tmp_path):
    with (tmp_path / "huge.csv").open("w") as file:
        file.write("1\n2\n5\n" * 50_000)
        file.truncate(2**31)
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", np.int8, (300_000_000,))
    (tmp_path / "huge.hea").write_text("huge 1 250 300000000\nhuge.dat 16\n")
    for path in tmp_path.iterdir():
        with pytest.raises(BadInput, match="more than 200,000,000 samples"):
            read(path, rate_hz=250)


def test_wfdb_by_any_of_its_names(tmp_path):
    leads = np.array([VALUES, VALUES[::-1]]).T
    wfdb.write_signals(
        tmp_path / "rec",
        leads,
        fs=500,
        kind="physical",
        formats=["16", "16"],
        channel_names=["ECG I", "ECG I filtered"],
        units=["mV", "mV"],
    )
    for name in ("rec", "rec.hea", "rec.dat"):
        recording = read(tmp_path / name)
        assert (recording.rate_hz, recording.ecg) == (500, pytest.approx(VALUES, abs=1e-3))
    (tmp_path / "rec.dat").unlink()
    with pytest.raises(BadInput, match=r"rec\.dat"):
        read(tmp_path / "rec.hea")


@pytest.mark.parametrize(
    ("rate_hz", "signals", "message"),
    [
        (0, {"ecg": [1]}, "sample rate"),
        (float("nan"), {"ecg": [1]}, "sample rate"),
        (250, {}, "at least one"),
        (250, {"ecg": [[1, 2], [3, 4]]}, "one row"),
        (250, {"ecg": ["a"]}, "must be numbers"),
        (250, {"ecg": [1], "ppg": [1, 2]}, "same length"),
    ],
)
def test_impossible_recordings(rate_hz, signals, message):
    with pytest.raises(BadInput, match=message):
        Recording(rate_hz, **signals)

import numpy as np
import pytest
import wfdb

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, read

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
        (table("time,ecg", "{t},{v}", step=1), "unit of column time is unclear"),
        (table("time,ecg", "{t},{v}", step=-0.004), "do not rise"),
        (table("time_s,ecg", "{t},{v}") + "5,1\n", "jumps by 4.98"),
        (table("time,a,b", "{t},{v},{v}"), "--column: 0 .a., 1 .b."),
        (table("time,ecg", "{t},{v}") + "0.02,oops\n", "line 7: 'oops' in column ecg"),
    ],
)
def test_errors_name_the_file_and_the_cause(saved, text, message):
    with pytest.raises(BadInput, match=f"recording.csv: .*({message})"):
        read(saved(text))


def test_wfdb_by_any_of_its_names(tmp_path):
    columns = np.array([VALUES, VALUES[::-1]]).T
    wfdb.write_signals(
        tmp_path / "rec",
        columns,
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

"""Text as sketches, loggers and devices write it."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import read
from pulsegate_models.synthetic import synthetic_wearer


def counts(rate_hz, seconds=20):
    ecg = synthetic_wearer(1, seconds, rate_hz=rate_hz).ecg
    noise = np.random.default_rng(0).normal(0, 2, len(ecg))
    return np.rint(600 + 300 * ecg + noise).astype(int).tolist()


ECG = counts(250)


def of_day(ms):
    return f"{datetime(2027, 1, 4, 12) + timedelta(milliseconds=ms):%T.%f}"[:-3]


def written(form, values=ECG):
    return [
        form.format(v=value, t=4 * i, ide=of_day(4 * i // 33 * 33), other=i * 7 % 13)
        for i, value in enumerate(values)
    ]


def without(span):
    samples = np.array(ECG, float)
    samples[span] = np.nan
    return samples


@pytest.fixture
def in_parts(monkeypatch):
    """A file is read in several parts, as a long one would be."""
    monkeypatch.setattr("pulsegate_models.recordings.text.lines._HEAD", 9000)


@pytest.fixture
def saved(tmp_path):
    def save(lines):
        (path := tmp_path / "log.txt").write_text("\n".join(lines) + "\n", "utf-8")
        return path

    return save


@pytest.mark.parametrize("span", [slice(0, 1900), slice(1300, 1600), slice(4900, 5000)], ids=str)
@pytest.mark.parametrize(
    ("header", "row", "lost"),
    [
        ("", "{v}", "!"),
        ("ecg", "{v}", "Leads off!"),
        ("", "{v}", "Kein Kontakt"),
        ("", "{ide} -> {v}", "{ide} -> !"),
        ("", "{ide} -> ECG: {v}", "{ide} -> !"),
        ("ms,ecg", "{t},{v}", "{t},!"),
        ("ms,ecg", "{t},{v}", "Leads off!"),
        ("ecg,ms", "{v},{t}", "!,{t}"),
        ("", "b'{v}\\r\\n'", "b'!\\r\\n'"),
        ("ms,ecg,lead_off", "{t},{v},0", "{t},LEADS_OFF,1"),
        ("", ">ecg:{v}", "!"),
        ("", "t={t} ecg={v}", "no contact"),
    ],
)
@pytest.mark.usefixtures("in_parts")
def test_words_in_place_of_samples_are_a_gap(saved, header, row, lost, span):
    lines = written(row)
    lines[span] = written(lost)[span]
    has_time = "{t}" in row or "{ide}" in row
    recording = read(saved([header, *lines]), None if has_time else 250)
    assert recording.rate_hz == pytest.approx(250, rel=2e-3)
    expected = without(span)
    if lost == "Kein Kontakt" and not span.start:  # nothing tells these from a preamble
        expected = expected[span.stop :]
    np.testing.assert_array_equal(recording.ecg, expected)


@pytest.mark.parametrize("times", [1, 30, 900])
def test_the_times_tell_how_long_the_leads_were_off(saved, times):
    lines = written("{t},{v}")
    lines[2000:2200] = ["Leads off!"] * times
    recording = read(saved(["ms,ecg", *lines]))
    assert recording.rate_hz == 250
    np.testing.assert_array_equal(recording.ecg, without(slice(2000, 2200)))


@pytest.mark.parametrize("row", ["{v}", "{t},{v}", "{t} {v}", "{ide} -> {v}", "ecg:{v}"])
@pytest.mark.parametrize(
    "remark", ["BPM: 72", "Heart rate = 72.5", "72 BPM", "BPM,72", "A beat happened !"]
)
def test_words_between_samples_are_skipped(saved, row, remark, caplog):
    lines = written(row)
    for place in range(4800, 0, -200):
        lines.insert(place, f"{of_day(4 * place)} -> " * ("ide" in row) + remark)
    assert read(saved(lines), 250).ecg.tolist() == ECG
    assert "lines skipped: 24, from line 201" in caplog.text or row == "ecg:{v}"


@pytest.mark.parametrize("row", ["{v}\nMessage sent", "ECG: {v}\nBPM: 72\n----------"])
def test_words_after_every_sample(saved, row):
    assert read(saved(written(row)), 250).ecg.tolist() == ECG


@pytest.mark.parametrize(
    "row",
    [
        "{t},b'{v}\\r\\n'",
        "['{t}', '{v}']",
        "({t}, {v})",
        "({v},)",
        "${v};",
        "{t} ms,{v} mV",
        "\x1b[0;32mI ({t}) adc: ECG: {v}\x1b[0m",
    ],
)
@pytest.mark.usefixtures("in_parts")
def test_what_is_printed_around_numbers(saved, row):
    recording = read(saved(written(row)), None if "{t}" in row else 250)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


@pytest.mark.parametrize(
    "row", ["{tag},{t},{v}", "{t}; {tag}; {v}", "{tag} {v}", "{ide} -> {tag},{v}"]
)
def test_rows_of_several_kinds(saved, row):
    pulse = [90_000 + value for value in ECG]
    lines = written(row.replace("{tag}", "ECG"))
    for place, line in enumerate(written(row.replace("{tag}", "PPG"), pulse)):
        lines[place] += f"\n{line}" * (place % 5 == 0)
    path = saved(lines)
    assert read(path, 250, "ecg").ecg.tolist() == ECG
    assert read(path, 50, "ppg").ppg.tolist() == pulse[::5]


def test_rows_of_several_kinds_with_more_than_a_sample(saved):
    with pytest.raises(BadInput, match="rows of ACC and ECG take turns"):
        read(saved(written("ECG,{t},{v},0\nACC,{t},1,{other}")))


@pytest.mark.parametrize("mark", [",", ";", "\t", " "])
@pytest.mark.parametrize("fault", ["3600,3596,611,0", "3600,0", "3600,6?1,0", "3600,#REF!,0"])
@pytest.mark.usefixtures("in_parts")
def test_a_damaged_row_is_a_gap_with_its_line(saved, mark, fault, caplog):
    lines = ["time_ms,ecg,leads_off", *written("{t},{v},0")]
    lines[901] = fault
    recording = read(saved([line.replace(",", mark) for line in lines]))
    np.testing.assert_array_equal(recording.ecg, without(900))
    assert "line 902" in caplog.text


def test_many_damaged_rows_are_an_error(saved):
    lines = written("{t},{v}")
    lines[2000:] = written("{t},{v},5")[2000:]
    with pytest.raises(BadInput, match=r"line 2002: .* has 3 fields"):
        read(saved(["ms,ecg", *lines]))


@pytest.mark.parametrize(
    ("header", "extra"), [("ms,ecg,hr,rr", ",72,830"), ("", ",72"), ("ms,ecg", ",beat")]
)
def test_fields_that_only_some_rows_have(saved, header, extra):
    lines = [line + extra * (i % 200 == 9) for i, line in enumerate(written("{t},{v}"))]
    assert read(saved([header, *lines])).ecg.tolist() == ECG


@pytest.mark.parametrize(
    "row",
    [
        ">ecg:{v}",
        ">ecg:{t}:{v}§mV|np",
        ">other:{other}\n>ecg:{v}\n>ecg_filtered:{other}",
        ">time_ms:{t}\n>ecg:{v}",
        ">ecg:{v},lo_plus:0,lo_minus:0",
        "ECG Value: {v} mV",
        "Min:0 Max:1023 ECG:{v}",
        "{t},ecg:{v}",
        "ms={t},{v}",
        "{ide} -> Raw ECG = {v}, Filtered ECG = {other}",
        '{{"ms": {t}, "ecg": {v}}}',
    ],
)
@pytest.mark.usefixtures("in_parts")
def test_labelled_values(saved, row):
    recording = read(saved(["Starting up", *written(row)]), None if "{t}" in row else 250)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


def test_a_label_without_a_number_is_a_gap(saved):
    samples = without(slice(50, 90))
    np.testing.assert_array_equal(read(saved(written("ecg={v} lo=0", samples)), 250).ecg, samples)


def test_teleplot_with_several_samples_on_a_line(saved):
    points = written("{t}:{v}")
    recording = read(saved([">ecg:" + ";".join(points[i : i + 5]) for i in range(0, 5000, 5)]))
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


@pytest.mark.parametrize(
    "row", [" R[{other}] IR[{v}] G[0] Hz[49.97]", "IR={v}, BPM=72.10, Avg BPM=70 No finger?"]
)
def test_a_pulse_sensors_examples(saved, row):
    assert read(saved(["MAX30105 readings", *written(row)]), 50).ppg.tolist() == ECG


@pytest.mark.usefixtures("in_parts")
def test_labels_that_take_turns(saved):
    both = read(saved(written(">ecg:{v}\n>ppg:-{v}")), 250)
    assert both.ecg.tolist() == (-both.ppg).tolist() == ECG
    path = saved([line + "\n>ppg:7" * (i % 5 == 0) for i, line in enumerate(written(">ecg:{v}"))])
    with pytest.raises(BadInput, match=r"different rates.* --signal is signal="):
        read(path, 250)
    assert read(path, 250, "ecg").ecg.tolist() == ECG


@pytest.mark.parametrize("count", [8, 32, 73, 400])
@pytest.mark.parametrize(
    ("row", "mark"),
    [
        ("{v},", ","),
        ("{v}", " "),
        ("[{v}]", ", "),
        ("ECG: {v}", ","),
        ("{t};{v}", ";"),
        ('{t},"[{v}]"', ", "),
        ("{t}\t{v}", ","),
        ("{day} -> {v}", " "),
    ],
)
def test_many_samples_on_a_line(saved, row, mark, count):
    lines = [
        row.format(t=4 * i, day=of_day(4 * i), v=mark.join(map(str, ECG[i : i + count])))
        for i in range(0, len(ECG), count)
    ]
    recording = read(saved(lines), None if "{t}" in row or "day" in row else 250)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


def test_a_list_of_all_the_samples_beside_other_fields(saved):
    row = f"a7,Mon Jan 04 12:00:00 2027,70,[{'  '.join(map(str, ECG))}]"
    assert read(saved(["id,date,bpm,samples", row]), 250).ecg.tolist() == ECG


def test_a_time_in_the_first_row_of_each_packet(saved):
    rows = (f"{'' if i % 73 else 4 * i},{value}" for i, value in enumerate(ECG))
    recording = read(saved(["time_ms,ecg", *rows]))
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


def test_channels_that_resemble_each_other_are_not_one_signal(saved):
    rows = np.array(ECG)[:, None] + np.random.default_rng(1).integers(-3, 4, (len(ECG), 12))
    with pytest.raises(BadInput, match=r"--column: 0, 1, .* --column is column="):
        read(saved([",".join(map(str, row)) for row in rows]), 250)


@pytest.mark.parametrize(
    ("stated", "rate_hz"),
    [
        ("Messrate,512 Hertz", 512),
        ('Fréquence d\N{RIGHT SINGLE QUOTATION MARK}échantillonnage,"512,4 hertz"', 512.4),
        ("Frecuencia de muestreo,511,984 hercios", 511.984),
        ("サンプルレート,512ヘルツ", 512),
        ("采样率,513.5赫兹", 513.5),
        ("Netzfilter,50 Hz\nAbtastrate,500 Hz", 500),
        ("Частота замеров,512 Гц", 512),
        ("Målefrekvens,512 Hz", 512),
        ("Näytetaajuus,512 hertsiä", 512),
    ],
)
def test_a_rate_stated_in_another_language(saved, stated, rate_hz):
    values = [f"{(value - 600) / 7:.3f}" for value in ECG]
    rows = [value.replace(".", ",").replace("-", "\N{MINUS SIGN}") for value in values]
    recording = read(saved(['Gerät,"Watch6,7"', stated, "", "Einheit,µV", "", *rows]))
    assert (recording.rate_hz, recording.ecg.tolist()) == (rate_hz, list(map(float, values)))


def test_a_filters_frequency_is_no_rate(saved):
    with pytest.raises(BadInput, match=r"give --rate HZ .* --rate is rate_hz="):
        read(saved(["Netz,50 Hz", "Tiefpass,150 Hertz", "Bandwidth,500 Hz", *written("{v}")]))


@pytest.mark.parametrize("start", ["1500000000.000000", "2024-03-01 09:30:00"])
def test_a_start_time_and_a_rate_above_the_samples(saved, start):
    recording = read(saved([start, "64.000000", *written("{v}")]))
    assert (recording.rate_hz, recording.ppg.tolist()) == (64, ECG)


@pytest.mark.parametrize(
    ("above", "row"),
    [
        ("0,1", "{t},{v}"),
        (",0", "{t},{v}"),
        ("2024 session", "{v}"),
        ("12:30:00", "{v}"),
        ("Starting", "{t},{v}"),
        ("5000\necg", "{v}"),
        ("1,250\ntime,ecg", "{t},{v}"),
    ],
)
def test_numbers_above_the_samples(saved, above, row):
    assert read(saved([above, *written(row)]), 250).ecg.tolist() == ECG


@pytest.mark.parametrize("column", [None, "A2", "ecgbit", 3])
def test_columns_named_in_a_line_of_json(saved, column):
    device = {"sampling rate": 250, "sensor": ["EMG", "ECGBIT"], "label": ["A1", "A2"]}
    described = json.dumps({"00:11": device | {"column": ["nSeq", "I1", "A1", "A2"]}})
    rows = [f"{i % 16}\t0\t{i * i % 97}\t{value}\t" for i, value in enumerate(ECG)]
    recording = read(saved([f"# {described}", "# EndOfHeader", *rows]), column=column)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("S_ECG_Timestamp,S_ECG_EMG_Status1_CAL,S_ECG_LA-RA_CAL", "{t},{other},{v}"),
        ("ms,Unit_ECG_Accel_X,ecgQuality,Unit_ECG_LL_RA", "{t},{other},{other},{v}"),
        ("ms,ecg_on,ecg_mv", "{t},1,{v}"),
        ("ms,filtered,adc,battery", "{t},{other},{v},{other}"),
        ("ms,ECGtoHR,ECG_LA-RA", "{t},7{other:02}e-1,{v}"),
        ("Unit,Unit,Unit\nTime,Status,ECG LL-RA\nCAL,CAL,CAL\nmSecs,-,mV", "{t},{other},{v}"),
        ("ms,adc,volts", "{t},{v},{v}e-3"),
        ("ms,ABP,MCL1", "{t},{other},{v}"),
        ("ms,MCL1,II", "{t},{other},{v}"),
    ],
)
def test_the_signal_is_found_among_other_columns(saved, header, row):
    assert read(saved([header, *written(row)])).ecg.tolist() == ECG


@pytest.mark.parametrize("start", [0, 12_000, 990_000])
@pytest.mark.parametrize(
    ("row", "mark"), [('"{:,}",{}', ","), ("{:,}\t{}", ","), ("{:,};{}", "."), ("{:,};{}", " ")]
)
def test_grouped_thousands_in_times(saved, row, mark, start):
    rows = [row.format(start + 4 * i, value).replace(",", mark) for i, value in enumerate(ECG)]
    recording = read(saved(["time_ms" + row[-3] + "ecg", *rows]))
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


def test_a_thousand_that_comes_late(saved):
    values = [*ECG[:4000], 1002, *ECG[4001:]]
    assert read(saved(["ms,ecg", *written('{t},"{v:,}"', values)])).ecg.tolist() == values


@pytest.mark.parametrize(("row", "mark"), [('{t},"{v:,}"', ","), ("{t};{v:,}", ".")])
def test_a_mark_that_may_group_thousands_is_mentioned(saved, row, mark, caplog):
    values = [1000 + value for value in ECG]
    rows = [line.replace(",", mark) for line in written(row, values)]
    assert (read(saved(["ms" + row[3] + "ecg", *rows])).ecg * 1000).round().tolist() == values
    assert "in column ecg is read as a decimal" in caplog.text


def test_full_width_digits(saved):
    rows = written("{v}.0")
    rows[9] = "".join(chr(ord(one) + 0xFEE0) for one in rows[9])
    assert read(saved(rows), 250).ecg.tolist() == ECG


def timed(saved, name, times, values, **options):
    rows = (f"{time},{value}" for time, value in zip(times, values, strict=True))
    return read(saved([f"{name},ecg", *rows]), **options)


@pytest.mark.parametrize(
    ("rate_hz", "kept", "period"),
    [(2000, 58, 196), (1500, 900, 1200), (700, 40, 100), (250, 9, 25)],
)
def test_regular_stalls_are_gaps(saved, rate_hz, kept, period):
    values = np.array(counts(rate_hz))
    rows = np.flatnonzero(np.arange(len(values)) % period < kept)
    recording = timed(saved, "ms", rows * 1000 // rate_hz, values[rows])
    assert recording.rate_hz == pytest.approx(rate_hz, rel=0.02)
    assert recording.seconds == pytest.approx(rows[-1] / rate_hz, abs=0.05)
    assert recording.ecg[np.isfinite(recording.ecg)].tolist() == values[rows].tolist()


@pytest.mark.parametrize("name", ["t", "time_s"])
@pytest.mark.parametrize(("count", "within_s"), [(3, 2e-5), (10, 1e-5), (25, 1e-3), (125, 1e-5)])
def test_bursts_that_lose_nothing(saved, name, count, within_s):
    rows = np.arange(len(ECG))
    delays = np.random.default_rng(2).uniform(0, 0.008, len(ECG))[rows // count]
    recording = timed(
        saved, name, rows // count * count / 250 + delays + rows % count * within_s, ECG
    )
    assert (recording.rate_hz, recording.ecg.tolist()) == (pytest.approx(250, rel=2e-3), ECG)


def test_a_delay_that_is_made_up_loses_nothing(saved):
    times = 4 * np.arange(len(ECG)) // 33 * 33
    times[3500:3700] = times[3700]
    recording = timed(saved, "ms", times, ECG)
    assert (recording.rate_hz, recording.ecg.tolist()) == (pytest.approx(250, rel=2e-3), ECG)


@pytest.mark.parametrize("name", ["time", ""])
@pytest.mark.parametrize("lost", [slice(0), slice(3650, 3723)], ids=["all", "one lost"])
def test_packets_that_are_stamped_on_arrival(saved, name, lost):
    rows = np.delete(np.arange(len(ECG)), lost)
    delays = np.random.default_rng(3).uniform(0, 40, len(ECG))[rows // 73]
    recording = timed(saved, name, 1.7e12 + 4 * rows + delays, np.array(ECG)[rows])
    assert recording.rate_hz == pytest.approx(250, rel=1e-3)
    assert recording.missing_samples("ecg") == pytest.approx(len(ECG) - len(rows), rel=0.1)
    assert recording.ecg[np.isfinite(recording.ecg)].tolist() == np.array(ECG)[rows].tolist()


@pytest.mark.parametrize("name", ["ms", ""])
@pytest.mark.parametrize(
    ("rows", "stamps"),
    [
        (slice(30), 88_000 + 4 * np.arange(30)),
        (slice(500), 22_000 - np.arange(500)[::-1] // 50),
        (3000, 32),
        (3000, 32_032_000),
    ],
    ids=["before a restart", "a backlog", "cut short", "run together"],
)
def test_stray_times_change_nothing(saved, name, rows, stamps):
    times = 20_000 + 4 * np.arange(len(ECG))
    times[rows] = stamps
    recording = timed(saved, name, times, ECG)
    assert (recording.rate_hz, recording.ecg.tolist()) == (250, ECG)


def test_unix_seconds_that_are_headed_as_milliseconds(saved):
    assert timed(saved, "timestamp(ms)", 1.7e9 + np.arange(len(ECG)) / 250, ECG).rate_hz == 250


def test_the_start_is_whole_though_most_of_its_lines_are_words(saved):
    lines = written("{t},{v}")
    lines[1000:1200] = ["Leads off!"] * 20_000
    start = read(saved(["ms,ecg", *lines]), seconds=10)
    np.testing.assert_array_equal(start.ecg, without(slice(1000, 1200))[:2500])


def test_a_long_break_after_the_start_does_not_refuse_it(saved):
    times = 4 * np.arange(len(ECG))
    times[2800:] += 3_600_000
    assert timed(saved, "ms", times, ECG, seconds=10).ecg.tolist() == ECG[:2500]

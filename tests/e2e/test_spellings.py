"""Numbers, times, rows and JSON as people and programs write them."""

import json
from datetime import UTC, datetime, timedelta
from itertools import permutations
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from support import committed, run

pytestmark = pytest.mark.usefixtures("in_own_folder")


def window(content, *flags, time="t", value="v", shape="tumbling:1d", status=0):
    Path("input").write_bytes(content.encode() if isinstance(content, str) else content)
    done = run("weir", "window", "--input=input", "--time", time, "--value", value, "--window", shape, *flags)
    assert done.returncode == status, done.stderr
    return done


def results(done, *fields):
    """Numbers stay as they were printed."""
    parsed = (json.loads(line, parse_float=str, parse_int=str) for line in done.stdout.splitlines())
    return sorted(" ".join(str(row[field]) for field in fields) for row in parsed)


def refusal(content, *flags, **options):
    return window(content, *flags, status=1, **options).stderr


@pytest.mark.parametrize("form", ["csv", "flat", "nested"])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["19.99", "4.99", "0.10", "0.20"] * 25, "632 19.99"),
        (["12345678901234567.89", "0.01"] * 20, "246913578024691358 12345678901234567.89"),
        (["9223372036854775807"] * 2, "18446744073709551614 9223372036854775807"),
        (["123456789012345678901234567890", "1"], "123456789012345678901234567891 123456789012345678901234567890"),
        (["1e300", "0.5"], "1e+300 1e+300"),
    ],
)
def test_money_is_summed_exactly(form, values, expected):
    line = {"csv": "0,V", "flat": '{"t":0,"v":V}', "nested": '{"t":0,"v":V,"more":[]}'}[form]
    text = ("t,v\n" if form == "csv" else "") + "".join(line.replace("V", value) + "\n" for value in values)
    assert results(window(text), "sum", "max") == [expected]


def test_a_number_that_is_a_key_keeps_its_digits():
    text = "".join(f'{{"t":0,"v":1,"k":{key}}}\n' for key in ["19.90", "19.9", "12345678901234567.89", "null"] * 20)
    assert results(window(text, "--key=k"), "key") == ["", "12345678901234567.89", "19.9", "19.90"]


def test_a_decimal_comma_after_points_is_read():
    assert results(window("t;v\n0;2.591,20\n"), "sum") == ["2591.2"]


@pytest.mark.parametrize("rows_before", [0, 50_000])
def test_a_name_that_occurs_exactly_wins_for_the_whole_file(rows_before):
    text = '{"t":0,"V":100}\n' * rows_before + '{"t":0,"v":1,"V":100}\n{"t":0,"V":100}\n'
    assert results(window(text), "sum") == ["1"]


TIMES = [
    ("4:06:07 PM 2024-03-04", "%H:%M:%S %p %F", "2024-03-04T16:06:07.000Z"),
    ("12:06 am 4 Mar 24", "%I:%M %p %d %b %y", "2024-03-04T00:06:00.000Z"),
    ("2024-03-04 16:06:07.123456789", "%Y-%m-%d %H:%M:%S.%f", "2024-03-04T16:06:07.123Z"),
    ("2024-03-04 16:06:07.123456789", "%F %T", "2024-03-04T16:06:07.123Z"),
    ("2024-03-04 16:06:07,123", "%F %T", "2024-03-04T16:06:07.123Z"),
    ("2024-03-04 16:06:07,123", "%F %T,%f", "2024-03-04T16:06:07.123Z"),
    ("20240304160607123", "%Y%m%d%H%M%S%f", "2024-03-04T16:06:07.123Z"),
    ("20240304160607123", "", "2024-03-04T16:06:07.123Z"),
    ("1709568367.5", "%s", "2024-03-04T16:06:07.500Z"),
    ("2024-064 +0530", "%Y-%j %z", "2024-03-03T18:30:00.000Z"),
    ("2024-W10-1", "%G-W%V-%u", "2024-03-04T00:00:00.000Z"),
    ("2024-03-04 16:06 Europe/Moscow", "%F %R %Z", "2024-03-04T13:06:00.000Z"),
    ("2024-03-04T16:06:07[Europe/Moscow]", "", "2024-03-04T13:06:07.000Z"),
    ("2024-03-30T10:00:01Z[Europe/London]", "", "2024-03-30T10:00:01.000Z"),
    ("3/4/24", "%m/%d/%Y", None),
    ("16:06:07 AM 2024-03-04", "%T %p %F", None),
    ("2024-03-04T10:30.5", "", None),
    ("2024-03-04 13:00:01 MSK", "%F %T %Z", None),
]


def time_read(text, *flags, status=0):
    done = window(f't,v\n"{text}",1\n', *flags, shape="tumbling:1ms", status=status)
    return (results(done, "start") or [None])[0], done.stderr


@pytest.mark.parametrize(("text", "pattern", "expected"), TIMES)
def test_a_time_is_the_evident_one_or_is_refused(text, pattern, expected):
    assert time_read(text, "--time-format", pattern, status=0 if expected else 1)[0] == expected


def test_the_hour_that_occurs_twice_is_told_by_its_zones_name_or_is_reported():
    zone = "--time-zone=America/New_York"
    assert time_read("2024-11-03 01:30 EDT", zone)[0] == "2024-11-03T05:30:00.000Z"
    assert time_read("2024-11-03 01:30 EST", zone)[0] == "2024-11-03T06:30:00.000Z"
    assert "2024-11-03T01:00 occurs twice" in time_read("2024-11-03 01:30", zone)[1]


@pytest.mark.parametrize("pattern", ["", "%b %e %H:%M:%S"])
@pytest.mark.parametrize("days_ago", [2, 300])
def test_a_time_without_a_year_is_in_the_past_year(pattern, days_ago):
    then = datetime.now(UTC) - timedelta(days=days_ago)
    read, said = time_read(f"{then:%b %e %H:%M:%S}", "--time-format", pattern)
    assert read == f"{then:%Y-%m-%dT%H:%M:%S}.000Z"
    assert "no year" in said


@pytest.mark.parametrize(
    "text", ["Date,v,Time\n2024-03-04,1,10:00\n", '{"Date":"2024-03-04","v":1,"Time":"10:00"}\n' * 40]
)
def test_a_time_may_be_joined_from_columns(text):
    assert results(window(text, time="Date,Time", shape="tumbling:1h"), "start") == ["2024-03-04T10:00:00.000Z"]


def test_a_time_that_no_calendar_has_is_a_bad_row():
    text = "t,v\n2024-03-01,1\n9999-12-31,2\n999999999999999999,4\n"
    assert results(window(text, "--time-zone=Europe/Berlin", "--bad-output=bad"), "sum") == ["1", "2"]
    assert len(committed("bad")) == 1


@pytest.mark.parametrize(
    "text",
    [
        "t,v\n0,1\nt,v\n0,2\n",
        '\ufefft,v,a\r\n0,1,x\r\n\ufeff"T","V",b\r\n0,2,x\r\n',
        "\0" * 100_000 + "t,v\n0,1\n\0\0\0" + "0,2\n",
        '\0\0\0\0\0{"t":0,"v":1}\n{"t":0,"v":2}\n',
        '{"t":0,"v":1}{"t":0,"v":2,"note":"}{"}',
        '{"t":0,"v":1,"x":NaN,"y":[-Infinity,1e999]}\n{"t":0,"v":2,"cut":"\\ud83d \\ud83d\\ude00 \\ude00"}\n',
    ],
    ids=["header again", "header with a mark", "zeros in csv", "zeros in json", "glued", "not quite json"],
)
def test_what_is_no_row_changes_nothing(text):
    assert results(window(text), "count", "sum") == ["2 3"]


def test_glued_objects_may_be_more_than_the_limit_for_a_record():
    assert results(window(('{"t":0,"v":1,"pad":"' + "x" * 1000 + '"}') * 20_000), "sum") == ["20000"]


@pytest.mark.parametrize("fields", ['"v":NaN,"k":"a"', '"v":1,"k":"\\ud83d"'])
def test_what_is_not_json_is_a_bad_row_in_a_field_that_is_used(fields):
    assert "input:1" in refusal('{"t":0,' + fields + "}\n", "--key=k")


def test_a_name_may_mix_dots_and_nesting():
    text = '{"t":0,"a":{"b":{"c":1}}}\n{"t":0,"a":{"x":1},"a.b":{"c":2}}\n{"t":0,"a":null,"a.b":{"c":4}}\n'
    assert results(window(text, value="a.b.c"), "sum") == ["7"]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Sydney", "Africa/Casablanca", "Asia/Tokyo"])
def test_clocks_still_change_after_2037(zone):
    noons = [datetime(year, 1, 1, 12) + timedelta(day) for year in (2037, 2038, 2040, 2100) for day in range(365)]
    done = window("t,v\n" + "".join(f"{noon},1\n" for noon in noons), "--time-zone", zone, shape="tumbling:1h")
    expected = [noon.replace(tzinfo=ZoneInfo(zone)) for noon in noons]
    assert [datetime.fromisoformat(start) for start in results(done, "start")] == expected


def test_a_pattern_is_not_read_against_its_evident_meaning():
    flags = "--time-format=%Y-%m-%dT%H:%M:%SZ", "--time-zone=Europe/Berlin"
    done = window("t,v\n2024-03-04T10:00:00Z,1\n", *flags, shape="tumbling:1h")
    assert results(done, "start") == ["2024-03-04T10:00:00.000Z"]
    assert "does not match" in refusal("t,v\n2024-03-04 130,1\n", "--time-format=%Y-%m-%d %H%M")
    assert "does not match" in refusal("t,v\n2024-03-04 10:07,1\n", "--time-format=%Y-%m-%d %H:%m")


@pytest.mark.parametrize("line", ["0,V", '{"t":0,"v":V}'])
def test_a_number_may_stand_for_no_value(line):
    text = "".join(line.replace("V", value) + "\n" for value in ["999", "999.0", "1"] * 20)
    assert results(window(("t,v\n" if line == "0,V" else "") + text, "--null=999"), "sum") == ["20"]


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (["703170.29", "753401.35", "5.551115123125783e-17"], "1456571.64"),
        (["9e37", "9e37", "-9e37", "-9e37", "0.1"], "0.1"),
    ],
)
def test_a_sum_that_outgrows_38_digits_is_the_same_in_any_order(values, total):
    orders = list(permutations(values))
    text = "".join(f"{day * 86_400_000},{value}\n" for day, order in enumerate(orders) for value in order)
    assert results(window("t,v\n" + text, "--time-unit=ms"), "sum") == [total] * len(orders)


def test_joined_json_files_may_each_have_a_byte_order_mark():
    assert results(window('\ufeff{"t":0,"v":1}\n' * 2), "sum") == ["2"]


def test_a_second_header_that_differs_cannot_be_set_aside():
    assert "input:3: this is a second header" in refusal("t,v,n\n0,1,100\nt,n,v\n0,200,2\n", "--bad-output=bad")
    assert "this is a second header" in refusal("t,k,v,fee\n0,a,1,2\nt,k,fee,sum\n", "--key=k", "--bad-output=bad")
    assert "has another separator than the first" in refusal("t,v\n0,1\nt;v\n0;2\n")


def test_rows_above_the_header_are_warned_of_and_titles_are_not():
    assert "2 of the lines above the header could be rows" in window("0,1\n0,2\nt,v\n0,4\n").stderr
    assert "above the header" not in window("Sales,March\n2024-03-04,\n\nt,v\n0,4\n").stderr


def test_a_stray_quote_is_found_whatever_follows_it():
    assert "a quote joins 4 lines, of which 3 are rows" in refusal('t,v,n\n0,1,"big, red\n0,2,x\n0,4,x\n0,8,7"\n')
    assert results(window('t,v,n\n0,1,"sizes\none, two, three\nand, so, on"\n'), "sum") == ["1"]


DIALECTS = [
    ('t\tk\tv\n0\t"a\t1\n0\tb"\t2\n', ["--no-quotes"], ['"a 1', 'b" 2']),
    ('t,k,v\n0,"say \\"a,\\"",1\n0,b\\,c,2\n', ["--escape", "\\"], ["b,c 2", 'say "a," 1']),
    ("0;a;1\n0;b;2\n", ["--header", "t,k,v"], ["a 1", "b 2"]),
    ('t,k,v\n# it\'s 5" long, "really\n0,a,1\n', ["--comment", "#"], ["a 1"]),
    ("t,k,v\n0,Zürich,1\n".encode("cp1252"), ["--encoding", "windows-1252"], ["Zürich 1"]),
    (("t,k,v\n" + "0,手机,1\n" * 9000).encode("gbk"), ["--encoding", "GBK"], ["手机 9000"]),
    ("t,k,v\n0,a,1\n".encode("utf-16"), ["--encoding", "UTF-16"], ["a 1"]),
    ("t,k,v\n0,a,-\n0,a,2\n", ["--null", "-"], ["a 2"]),
]


@pytest.mark.parametrize(("text", "flags", "expected"), DIALECTS, ids=[" ".join(case[1]) for case in DIALECTS])
def test_a_dialect_has_a_flag_that_its_refusal_names(text, flags, expected):
    assert flags[0] in refusal(text, "--key=k")
    assert results(window(text, "--key=k", *flags), "key", "sum") == expected


def test_a_mistyped_key_is_not_blamed_on_the_record():
    said = refusal('{"t":0,"v":1,"key":"a"}\n', "--key=kye")
    assert "Use one of those names" in said and "Fix the record" not in said


def test_a_run_that_rejects_every_row_says_so():
    assert "rejected every one of its 2 records" in window("t,v\nx,1\ny,2\n", "--bad-output=bad").stderr

"""Files as people save them: each gives the clean file's result, or a message that names the cause."""

import bz2
import gzip
import json
import lzma
from collections import Counter

import pytest
from support import committed, rows, run

FLAGS = ("--time", "time", "--key", "city", "--value", "amount", "--window", "tumbling:1d")
HEADER = "time,city,amount\n"
CLEAN = HEADER + "2024-03-04 10:00:00,Zürich,1234.5\n2024-03-04 11:00:00,東京,-7\n2024-03-04 12:00:00,Zürich,2\n"
CLEAN_TOTALS = {"Zürich": (2, 1236.5), "東京": (1, -7)}
MIB = 1 << 20

pytestmark = pytest.mark.usefixtures("in_own_folder")


def read(content, *more, flags=FLAGS, name="in.csv", status=0):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    result = run("weir", "window", "--input", name, *flags, *more)
    assert result.returncode == status, result.stderr
    return result


def refusal(content, *more, **options):
    return read(content, *more, status=1, **options).stderr


def totals(result):
    return {row["key"]: (row["count"], row["sum"]) for row in rows(result.stdout)}


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


def as_json(shape):
    cells = (line.split(",") for line in CLEAN.splitlines()[1:])
    return "".join(json.dumps(shape(time, city, float(amount))) + "\n" for time, city, amount in cells)


JSON_LINES = as_json(lambda time, city, amount: {"time": time, "city": city, "amount": amount})
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": 'Sales, by "city"\n\nExported: today\n' + CLEAN,
    "separator line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "padded": CLEAN.replace(",", " , "),
    "other case": CLEAN.replace(HEADER, "Time,CITY , Amount\n"),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "all quoted, no final newline": each_line(lambda line: '"' + line.replace(",", '","') + '"').rstrip(),
    "other order": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "trailing separator": each_line(lambda line: line + ","),
    "quoted separators and line breaks": each_line(lambda line: line + ',"a;b,""c""\r\nd"').rstrip(),
    "inch marks": each_line(lambda line: '5" disk,' + line),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip files joined": b"".join(gzip.compress(line.encode()) for line in CLEAN.splitlines(keepends=True)),
    "JSON": JSON_LINES,
    "JSON from Windows": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n").rstrip(),
    "JSON in other case, numbers as text": as_json(lambda t, c, a: {"AMOUNT": str(a), "City": c, "Time": t}),
}


@pytest.mark.sanitized
@pytest.mark.parametrize("how", SAVED)
def test_gives_the_clean_result(how):
    result = read(SAVED[how], name="export")
    assert totals(result) == CLEAN_TOTALS
    assert "warning" not in result.stderr


@pytest.mark.parametrize("content", ["", "\n\n", HEADER])
def test_a_file_without_records_gives_nothing(content):
    result = read(content)
    assert result.stdout == ""
    assert "read 0" in result.stderr


def test_column_names_in_other_scripts():
    flags = ("--time", "时间", "--key", "город", "--value", "betrag €", "--window", "tumbling:1d")
    assert totals(read(CLEAN.replace(HEADER, "时间,ГОРОД,Betrag €\n"), flags=flags)) == CLEAN_TOTALS


def test_another_delimiter_can_be_named():
    assert "--delimiter" in refusal(CLEAN.replace(",", "^"))
    assert totals(read(CLEAN.replace(",", "^"), "--delimiter", "^")) == CLEAN_TOTALS


def test_any_text_survives_as_a_key():
    result = read(HEADER + '1," a,""b""\n\\\t\x01 👩‍🔧",5\n')
    assert totals(result) == {' a,"b"\n\\\t\x01 👩‍🔧': (1, 5)}


def test_nested_fields_by_dotted_path():
    nested = as_json(lambda time, city, amount: {"time": time, "shop": {"city": city}, "sale.amount": amount})
    flags = ("--time", "time", "--value", "sale.amount", "--window", "tumbling:1d")
    assert totals(read(nested, "--key", "shop.city", flags=flags)) == CLEAN_TOTALS
    assert '"shop.city"' in refusal(nested, "--key", "city", flags=flags)


@pytest.mark.parametrize(
    "content",
    [CLEAN, JSON_LINES, JSON_LINES * 20_000, JSON_LINES + "\n" * 2 * MIB],
    ids=["CSV", "JSON", "long JSON", "JSON with an empty end"],
)
def test_a_mistyped_value_lists_the_real_columns(content):
    message = refusal(content, flags=("--time", "time", "--value", "amuont", "--window", "tumbling:1d"))
    assert '"amuont"' in message
    assert '"time", "city", "amount"' in message


def test_one_json_file_among_several_may_lack_the_value(tmp_path):
    (tmp_path / "sparse.jsonl").write_text('{"time":"2024-03-04","city":"Oslo"}\n')
    result = read(JSON_LINES, "--input", "sparse.jsonl")
    assert totals(result) == {**CLEAN_TOTALS, "Oslo": (1, None)}
    assert 'warning: sparse.jsonl: so far no record has the field "amount"' in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "Save it as CSV in UTF-8"),
        (CLEAN.encode("latin-1", "replace"), 'in.csv:2: "city" is not valid UTF-8'),
        (b"PK\x03\x04\x14\x00\n", "workbook"),
        (lzma.compress(CLEAN.encode(), preset=0), "unpacks only gzip"),
        (bz2.compress(CLEAN.encode()), "unpacks only gzip"),
        (gzip.compress(CLEAN.encode())[:-12], "gzip data is cut short"),
        ('[{"time":1}]', "jq -c '.[]'"),
        ('{\n  "time": 1\n}\n', "jq -c ."),
        (json.dumps({"time": 1, "city": "a", "amount": float("nan")}), "JSON has no NaN"),
        ('{"time":1,}', 'valid JSON value: "{"time":1,}"'),
        ("time,city,amount,amount\n1,a,2,3\n", '"amount" more than once'),
        (CLEAN + "Total,,1229.5\n", 'in.csv:5: "time" is not a time: "Total"'),
        (CLEAN + "2024-03-04,Oslo,1,5\n", "in.csv:5: the row has 4 cells, and the header 3"),
        (CLEAN + '2024-03-04,"Oslo,1\n', "in.csv:5: the row has a quote that is never closed"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) and "\n" not in value else "",
)
def test_refused_with_the_cause(content, cause):
    assert cause in refusal(content)


def test_a_quote_that_is_never_closed_costs_only_its_own_line():
    result = read(CLEAN.replace(HEADER, HEADER + '2024-03-04,"Oslo,1\n'), "--bad-output", "bad")
    assert totals(result) == CLEAN_TOTALS
    assert [json.loads(line)["text"] for line in committed("bad")] == ['2024-03-04,"Oslo,1']


def time_read(text, *more, **options):
    return read(f'time\n"{text}"\n', *more, flags=("--time", "time", "--window", "tumbling:1ms"), **options)


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("2024-03-04T15:06:07Z", [], "15:06:07.000"),
        ("2024-03-04T16:06:07.123456789+01:00", [], "15:06:07.123"),
        ("2024-03-04 10:06:07,5 -0500", [], "15:06:07.500"),
        ("2024-03-04 15:06:07 UTC", [], "15:06:07.000"),
        ("2024-03-04T16:06:07+01:00[Europe/Paris]", [], "15:06:07.000"),
        ("2024-03-04 16:06:07 +0100 CET", [], "15:06:07.000"),
        ("20240304T150607Z", [], "15:06:07.000"),
        ("2024/3/4 15:06", [], "15:06:00.000"),
        ("04.03.2024 15:06", [], "15:06:00.000"),
        ("Mon, 04 Mar 2024 15:06:07 GMT", [], "15:06:07.000"),
        ("March 4, 2024 3:06 PM", [], "15:06:00.000"),
        ("04/Mar/2024:16:06:07 +0100", [], "15:06:07.000"),
        ("2024-03-04", [], "00:00:00.000"),
        ("1709564767000", [], "15:06:07.000"),
        ("1709564767.001", ["--time-unit", "s"], "15:06:07.001"),
        ("2024-03-04 16:06:07", ["--time-zone", "Europe/Berlin"], "15:06:07.000"),
        ("2024-03-04 15:06:07Z", ["--time-zone", "Europe/Berlin"], "15:06:07.000"),
        ("04/03/2024 15:06", ["--time-format", "%d/%m/%Y %H:%M"], "15:06:00.000"),
        ("03/04/2024", ["--time-format", "%m/%d/%Y"], "00:00:00.000"),
        ("2024年3月4日", ["--time-format", "%Y年%m月%d日"], "00:00:00.000"),
    ],
)
def test_spellings_of_a_time(text, flags, expected):
    assert [row["start"] for row in rows(time_read(text, *flags).stdout)] == [f"2024-03-04T{expected}Z"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2024", "Say which with --time-format"),
        ("2023-02-29", "is not a time"),
        ("2024-03-04 25:00", "is not a time"),
        ("2024-03-04 15:06 EST", "is not a time"),
        ("2024-03-04 03:06 +01 PM", "is not a time"),
        ("15:06:07", "is not a time"),
        ("1.70956E+12", "scientific notation"),
        (str(2**63 - 1), "too far from the present"),
    ],
)
def test_a_doubtful_time_is_refused(text, cause):
    assert cause in time_read(text, status=1).stderr


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        ("20240304", "%Y%m%d", "00:00:00"),
        ("202403041506", "%Y%m%d%H%M", "15:06:00"),
        ("20240304150607", "%Y%m%d%H%M%S", "15:06:07"),
    ],
)
def test_a_compact_date_is_noticed_and_the_advice_reads_it(text, pattern, expected):
    assert f"--time-format {pattern}." in time_read(text).stderr
    assert rows(time_read(text, "--time-format", pattern).stdout)[0]["start"] == f"2024-03-04T{expected}.000Z"


@pytest.mark.parametrize("text", ["45355", "45355.625"])
def test_a_spreadsheet_day_number_is_noticed(text):
    assert "look like a spreadsheet's day numbers" in time_read(text).stderr


def number_read(text, *more, separator=",", **options):
    return read((HEADER + "1,a,").replace(",", separator) + f'"{text}"\n', *more, **options)


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("+12", [], 12),
        ("\u22127", [], -7),
        ("1.5e3", [], 1500),
        ("1.234", [], 1.234),
        ("1,234.5", [], 1234.5),
        ("-1,234,567", [], -1234567),
        ("12,34,567", [], 1234567),
        ("1\u202f234", [], 1234),
        ("1'234.5", [], 1234.5),
        ("9007199254740993", [], 9007199254740993),
        ("1,234", ["--decimal-point"], 1234),
        ("1,234", ["--decimal-comma"], 1.234),
        ("1.234,5", ["--decimal-comma"], 1234.5),
    ],
)
def test_spellings_of_a_number(text, flags, expected):
    assert totals(number_read(text, *flags)) == {"a": (1, expected)}


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("1,234", [], "Say which with --decimal-comma or --decimal-point"),
        ("1.234.567", [], "--decimal-comma"),
        ("0.500", ["--decimal-comma"], "not a number with a decimal comma"),
        ("1234.567", ["--decimal-comma"], "not a number with a decimal comma"),
        ("1,5", ["--decimal-point"], "not a number with a decimal point"),
        ("$12", [], 'is not a number: "$12"'),
        ("NaN", [], 'is not a number: "NaN"'),
        ("1e999", [], 'is not a number: "1e999"'),
    ],
)
def test_a_doubtful_number_is_refused(text, flags, cause):
    assert cause in number_read(text, *flags, status=1).stderr


def test_between_semicolons_a_point_may_mark_thousands():
    assert "Say which with --decimal-point or --decimal-comma" in number_read("1.234", separator=";", status=1).stderr
    assert totals(number_read("1.234", "--decimal-comma", separator=";")) == {"a": (1, 1234)}
    assert totals(number_read("1.234", "--decimal-point", separator=";")) == {"a": (1, 1.234)}
    assert totals(number_read("0.234", separator=";")) == {"a": (1, 0.234)}


@pytest.mark.parametrize(
    ("head", "before", "after"),
    [("time,city,amount,x\n", "1,a,5,", ""), ("", '{"time":1,"city":"a","amount":5,"x":"', '"}')],
    ids=["CSV", "JSON"],
)
def test_a_record_may_have_16_mib(head, before, after):
    def with_row_of(size):
        return head + before + "x" * (size - len(before + after)) + after + "\n"

    assert totals(read(with_row_of(16 * MIB))) == {"a": (1, 5)}
    assert "longer than 16 MiB" in refusal(with_row_of(16 * MIB + 1))


def test_json_may_be_nested_128_deep():
    def nested(depth):
        return '{"time":1,"city":"a","amount":5,"x":' + "[" * (depth - 1) + "0" + "]" * (depth - 1) + "}\n"

    assert totals(read(nested(128))) == {"a": (1, 5)}
    for depth in (129, 1_000_000):
        assert "nested more than 128 deep" in refusal(nested(depth))


def test_a_row_may_have_16384_columns():
    def wide(header_columns, row_columns):
        return HEADER.rstrip() + ",x" * (header_columns - 3) + "\n1,a,5" + ",0" * (row_columns - 3) + "\n"

    assert totals(read(wide(16384, 16384))) == {"a": (1, 5)}
    assert "the header has more than 16384 columns" in refusal(wide(16385, 16385))
    assert "in.csv:2: the row has more than 16384 columns" in refusal(wide(3, 1_000_000))


def test_an_integer_beyond_64_bits_is_valid_json():
    long = 2**64 + 1
    line = f'{{"id": [{long}, -{long}], "note": "\\"{long}", "time": 1709564767000, "city": {long}, "amount": 2}}\n'
    assert totals(read(line * 40)) == {str(long): (40, 80)}
    assert "malformed" in refusal(line.replace("-", "0"))
    assert "not one whole, valid JSON value" in refusal(line.replace('"note"', str(long)))


def test_sums_do_not_wrap():
    assert totals(read(HEADER + f"1,a,{2**63 - 2}\n2,a,1\n")) == {"a": (2, 2**63 - 1)}
    assert totals(read(HEADER + f"1,a,{2**63 - 1}\n2,a,1\n")) == {"a": (2, 2**63)}
    assert "too large for a double" in refusal(HEADER + "1,a,1e308\n2,a,1e308\n")


@pytest.mark.sanitized
@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"])
def test_a_file_of_many_chunks_keeps_its_rows_and_line_numbers(pack):
    lines, line, sums, bad_lines = ["time,note,city,amount\r\n"], 2, Counter(), []
    for i in range(100_000):
        # The quoted lines look like rows, so that a cut inside a cell would change the totals.
        note = '""quoted""' + f"\r\n{i},,ghost,1000" * (i % 4)
        bad = i % 33_331 == 33_330
        lines.append(f'{i},"{note}",c{i % 3},{"oops" if bad else i}\r\n')
        if bad:
            bad_lines.append(line)
        else:
            sums[f"c{i % 3}"] += i
        line += 1 + i % 4
    content = pack("".join(lines).encode())

    assert f'in.csv:{bad_lines[0]}: "amount" is not a number' in refusal(content)
    result = read(content, "--bad-output", "bad")
    assert {key: total for key, (_, total) in totals(result).items()} == sums
    assert sorted(int(json.loads(row)["where"].split(":")[1]) for row in committed("bad")) == bad_lines


def test_csv_that_weir_writes_is_safe_in_a_spreadsheet(tmp_path):
    (tmp_path / "samples/data").mkdir(parents=True)
    sales = 'category,price,time\n=1+1,-5,0\n@cmd,1,0\n"a,""b""",2,0\n'
    (tmp_path / "samples/data/sales.csv").write_text(sales)
    lines = run("category_sales").stdout.splitlines()
    for key, total in (('"\'=1+1",', ",-5"), ('"\'@cmd",', ",1"), ('"a,""b""",', ",2")):
        assert [total in line for line in lines if line.startswith(key)] == [True], lines

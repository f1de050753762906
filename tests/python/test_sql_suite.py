"""Flink's recorded answers to SQL scripts, through weir.sql."""

import base64
import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow
import pytest
import weir
from sql import check
from support import ROOT

CASES = check.load_cases(ROOT / "tests/sql/cases")


def spelled(value):
    """As the cases spell it."""
    if isinstance(value, float):
        return Decimal(repr(value)) if math.isfinite(value) else str(Decimal(value))
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ") + ("Z" if value.tzinfo else "")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value // timedelta(milliseconds=1)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, list | tuple):
        return list(map(spelled, value))
    if isinstance(value, dict):
        return {
            check.dumps(spelled(key)).strip('"') if not isinstance(key, str) else key: spelled(item)
            for key, item in value.items()
        }
    return value


def to_microseconds(value):
    """A datetime holds no more."""
    if isinstance(value, list):
        return list(map(to_microseconds, value))
    return check.re.sub(r"(:\d\d\.\d{6})\d+", r"\1", value) if isinstance(value, str) else value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_case_gives_flinks_answer_as_changes_and_as_a_table(case, tmp_path, in_own_folder):
    check.write_files(case, tmp_path)
    expected = case["expected"]
    if "error" in expected:
        with pytest.raises(weir.Error) as raised:
            list(weir.sql(case["script"]))
        assert expected["error"].lower() in str(raised.value).lower()
        return
    is_time = [str(kind).startswith("TIME") for kind in expected["columns"].values()]
    rows = [
        [to_microseconds(value) if cut else value for value, cut in zip(row, is_time, strict=True)]
        for row in expected["rows"]
    ]
    expected = {**expected, "rows": rows}
    result = weir.sql(case["script"])
    check.compare(expected, [check.dumps({"op": op, "row": spelled(row)}) for op, row in result])
    check.compare(expected, [check.dumps({"op": "+I", "row": spelled(row)}) for row in result.rows()])
    table = pyarrow.table(result)
    table.validate(full=True)
    assert table.shape == (len(rows), len(is_time))

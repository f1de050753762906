"""Flink's recorded answers to SQL scripts, and the docs that are made from the program."""

import sys

import pytest
from support import BIN, ROOT, call

CASES = ROOT / "tests/sql/cases"


def check(program, *flags, only=""):
    report = call(
        sys.executable,
        "-B",
        CASES.parent / "check.py",
        "--weir",
        BIN / program,
        "--jobs=2",
        f"--only={only}",
        "--",
        *flags,
    )
    count = sum(len(file.read_bytes().splitlines()) for file in CASES.glob("*.jsonl"))
    assert report.endswith(" passed, 0 failed\n" if only else f"\n{count} passed, 0 failed\n")


@pytest.mark.parametrize("flags", ["--parallelism=1", "--parallelism=3", "--batch-size=1"])
def test_every_case_gives_flinks_answer(flags):
    check("weir", flags)


def test_every_case_does_with_a_restore_a_rescale_and_an_eviction_after_each_row():
    check("sql_under_stress")


@pytest.mark.sanitized
def test_a_sample_of_the_cases_for_the_sanitizers():
    check("weir", only=r"^(?!mistakes|random)[^\d]*$")


def test_the_list_of_functions_is_the_programs():
    made = call(sys.executable, ROOT / "scripts/list-functions", BIN / "weir")
    assert (ROOT / "docs/sql-functions.md").read_text("utf-8") == made

"""Flink's recorded answers, case by case."""

import subprocess
import sys

import pytest
from support import ROOT, run

SUITE = ROOT / "tests/conformance"


@pytest.mark.parametrize("flags", [[], ["--restore"], ["--cramped"], ["--restore", "--cramped"]], ids=str)
@pytest.mark.parametrize("cases", sorted((SUITE / "cases").glob("*.jsonl")), ids=lambda path: path.stem)
def test_equals_flink(cases, flags, tmp_path):
    result = run("weir_conformance", cases, *flags)
    assert result.returncode == 0, result.stderr
    actual = tmp_path / "actual.jsonl"
    actual.write_text(result.stdout, "utf-8")
    verdict = subprocess.run([sys.executable, SUITE / "compare.py", cases, actual], capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stdout

"""The fuzzers' seeds, and every input with which one has found a fault."""

import pytest
from support import ROOT, run


@pytest.mark.sanitized
@pytest.mark.parametrize("corpus", sorted((ROOT / "tests/fuzz/corpus").iterdir()), ids=lambda corpus: corpus.name)
def test_the_parser_holds_on_its_corpus(corpus):
    inputs = sorted(corpus.iterdir())
    result = run(f"fuzz_{corpus.name}", *inputs)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Running: ") == len(inputs) > 0

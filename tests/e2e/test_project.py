"""The samples, and the examples and links in the docs."""

import re

import pytest
from support import ROOT, rows, run

DOCS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def sample(name):
    result = run(name, cwd=ROOT)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_orders_prints_what_the_readme_shows():
    shown = re.search(r"```json\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    assert rows(sample("orders")) == rows(shown)
    totals = [(row["key"], row["value"]) for row in rows(shown) if "key" in row]
    assert totals == [("alice", 130), ("alice", 150), ("alice", 50), ("bob", 200), ("bob", 80.5), ("bob", 60)]


def test_category_sales():
    header, *lines = sample("category_sales").splitlines()
    assert header == "key,window.start,window.end,value,firing"
    assert {line.split(",")[0]: line.split(",")[3] for line in lines} == {"手机": "4998", "图书": "148"}


def test_user_sessions():
    visits = [(row["user"], row["pages"]) for row in rows(sample("user_sessions"))]
    assert visits == [("u1", ["/home", "/search", "/checkout"]), ("u2", ["/home"]), ("u2", ["/help"])]


def test_unpaid_orders():
    statuses = [(row["order"], row["status"]) for row in rows(sample("unpaid_orders"))]
    assert statuses == [("o1", "paid by card"), ("o2", "unpaid"), ("o3", "unpaid")]


def test_the_custom_operator_passes_its_own_test():
    assert "1 passed" in sample("overheating_test")


def test_every_cpp_example_in_the_docs_is_code_that_the_tests_run():
    def words(text):
        return " ".join(text.split())

    sources = [words(path.read_text("utf-8")) for top in ("samples", "tests") for path in (ROOT / top).rglob("*.?pp")]
    examples = [(doc, code) for doc in DOCS for code in re.findall(r"```cpp\n(.*?)```", doc.read_text("utf-8"), re.S)]
    assert examples
    for doc, code in examples:
        assert any(words(code) in source for source in sources), f"{doc.name}:\n{code}"


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_links_lead_somewhere(doc):
    prose = re.sub(r"```.*?```", "", doc.read_text("utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (doc.parent / link).exists()] == []


def test_every_job_flag_is_in_the_reference():
    flags = set(re.findall(r"--[a-z][a-z-]+", run("orders", "--help").stdout)) - {"--help"}
    assert flags - set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/options.md").read_text("utf-8"))) == set()

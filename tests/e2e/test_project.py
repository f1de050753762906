"""The samples, and the examples and links in the docs."""

import re

import pytest
from declarations import declarations
from links import broken_links, prose
from support import INCLUDE_FOLDERS, ROOT, rows, run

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


def test_spending():
    assert [(row["buyers"], row["median"]) for row in rows(sample("spending"))] == [(2, 37.5), (2, 81.5625), (1, 75)]


def test_the_readmes_script_is_the_one_that_the_sql_tutorial_runs():
    query, script = re.findall(r"```sql\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    assert script == (ROOT / "samples/totals.sql").read_text("utf-8") and script.endswith(query)


def test_the_custom_operator_passes_its_own_test():
    assert "1 passed" in sample("overheating_test")


def test_the_simulator_finds_four_mistakes_and_passes_the_right_versions():
    assert re.search(r"test cases: +5 \| +5 passed", sample("simulated_test"))


def test_every_cpp_example_in_the_docs_is_code_that_the_tests_run():
    def words(text):
        return " ".join(text.split())

    paths = [path for top in ("samples", "tests") for path in (ROOT / top).rglob("*.?pp")]
    # The docs show today's samples, and not the frozen ones.
    sources = [words(path.read_text("utf-8")) for path in paths if "release-1.0" not in path.parts]
    examples = [(doc, code) for doc in DOCS for code in re.findall(r"```cpp\n(.*?)```", doc.read_text("utf-8"), re.S)]
    assert examples
    for doc, code in examples:
        assert any(words(code) in source for source in sources), f"{doc.name}:\n{code}"


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_links_lead_somewhere(doc):
    assert broken_links(doc) == []


def test_every_public_name_is_in_the_api_reference():
    headers = [f"weir/{path.name}" for folder in INCLUDE_FOLDERS for path in folder.glob("weir/*.hpp")]
    public = declarations(headers, [f"-I{folder}" for folder in INCLUDE_FOLDERS])
    assert "rejected" in public["SourceStream"].members
    code = re.findall(r"`([^`\n]+)`", prose(ROOT / "docs/api.md"))
    documented = set(re.findall(r"\w+", " ".join(code)))
    missing = [name for name in public if name not in documented]
    missing += [f"{name}::{member}" for name in public for member in sorted(public[name].members - documented)]
    assert not missing, " ".join(missing)


def test_every_job_flag_is_in_the_reference():
    flags = set(re.findall(r"--[a-z][a-z-]+", run("orders", "--help").stdout)) - {"--help"}
    assert flags - set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/options.md").read_text("utf-8"))) == set()

"""Headless Chromium drives the page of a running job."""

import json
import re
from itertools import combinations

import pytest
from browser import LAPTOP, PHONE, Page, headless_chromium
from e2e.cluster import Cluster, free_address, generated_input, generated_query
from observing import HTTP, MARKUP, MARKUP_SHOWN, events, metrics, start_held, start_window
from selenium.webdriver.common.keys import Keys
from support import BIN, ROOT, run, wait_until


@pytest.fixture(scope="module")
def chromium():
    with headless_chromium() as driver:
        yield driver


@pytest.fixture
def visit(chromium, start):
    """Opens a job's page. A script error, or anything that the content security policy blocks, fails the test."""
    yield lambda job, *size: Page(chromium, job.address.replace("0.0.0.0", "127.0.0.1"), *size)
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if "net::ERR_" not in entry["message"]] == []


@pytest.fixture
def cluster(start, tmp_path):
    return Cluster(start, BIN / "weir", tmp_path, "in.csv", generated_input(), generated_query("tumbling:5s"))


def test_the_page_follows_a_job_from_start_to_end(visit, start, tmp_path):
    job = start_window(start, "--parallelism", 2, "--checkpoint-dir", tmp_path, "--checkpoint-interval", "300ms")
    page = visit(job)
    page.wait_for("#state", "running")
    assert page.texts(".node .name") == ["input", "window", "output"]
    assert page.texts("#lateness") == ["No record has been late."]
    page.wait_for("#findings", "Nothing is wrong.")

    job.feed(events(*((f"key {i}", 600_000 + i) for i in range(1200)), ("a", 0), ("a", 500_000)))
    page.wait_for('[data-kind="late_records"]', '2 of 1,202 records came too late for "window".')
    page.wait_for("#totals", "Read1,202")
    page.wait_for("#lateness .legend", "late 2")
    assert len([bar for bar in page.texts("#lateness rect title") if bar.startswith("1 record,")]) == 2
    page.wait_for("#throughput polyline")
    page.wait_for("#lag .legend", "window")
    page.wait_for("#checkpoints td", "aligned")

    page.node("window").click()
    assert page.texts("#actors tbody td:first-child") == ["0", "1"]
    page.wait_for("#actors td", "2023-11-14T22:24:01")
    page.node("input").send_keys(Keys.ENTER)
    assert "Split" in page.texts("#actors th")

    loaded = page.driver.execute_script("return performance.getEntriesByType('resource').map(({name}) => name)")
    assert loaded and all(name.startswith(f"http://{job.address}/") for name in loaded)
    assert re.fullmatch(r"\d\d:\d\d:\d\d UTC", page.texts("#throughput svg text")[-1])

    assert job.wait() == 0
    page.wait_for("#state", "finished")
    page.wait_for("#totals", "Results1,200all committed")
    page.wait_for_polls(1)
    assert page.texts("#state") == ["finished"]


def test_a_job_that_fails_shows_its_cause_and_one_that_is_killed_does_not_answer(visit, start):
    for state in "failed", "unreachable":
        job = start_window(start)
        job.feed(events(("a", 0)))
        page = visit(job)
        page.wait_for("#totals", "Read1")
        job.feed("not JSON\n") if state == "failed" else job.kill()
        page.wait_for("#state", state)
        assert ["JSON" in text for text in page.texts('[data-kind="job_failed"]')] == [True] * (state == "failed")


def test_the_graph_tells_the_cause_of_backpressure_from_those_that_suffer_it(visit, start, tmp_path):
    page = visit(start_held(start, tmp_path / "hold"))
    page.wait_for("#findings", '"middle" sets the job\'s pace.')
    loads = {"busy": ["middle"], "backpressured": ["numbers", "before"], "idle": ["after"]}
    wait_until(lambda: {load: page.texts(f".node.{load} .name") for load in loads} == loads, "each shows its load")
    assert ["100% full" in title for title in page.texts(".edge title")] == [True, True, False]

    (tmp_path / "hold").unlink()
    wait_until(lambda: "0/s" not in page.texts(".edge .rate"), "every edge has a rate")


def test_a_key_with_markup_stays_text(visit, start):
    job = start_window(start, "--parallelism", 2)
    job.feed(events(*[(MARKUP, 0)] * 12_000))
    page = visit(job)
    page.wait_for('[data-kind="hot_key"]', MARKUP_SHOWN)
    page.node("window").click()
    page.wait_for("#actors .key", MARKUP_SHOWN)
    assert page.texts("#injected") == []


def test_names_with_markup_stay_text(visit, start):
    page = visit(start("observed_job", "--name", MARKUP, "--rate", 1000, *HTTP))
    page.node(MARKUP_SHOWN).click()
    page.wait_for("#actors h3", MARKUP_SHOWN)
    page.wait_for("#actors td", MARKUP_SHOWN)
    assert page.texts("h1") == [MARKUP_SHOWN + " job"]
    assert page.texts("#injected") == []


def test_the_page_is_light_or_dark_as_the_system_is(visit, start):
    driver = visit(start_window(start)).driver
    brightness = {}
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        brightness[scheme] = driver.execute_script(
            "const {color, backgroundColor} = getComputedStyle(document.body);"
            "return [color, backgroundColor].map((rgb) => Number(rgb.match(/\\d+/)[0]) > 127)"
        )
    assert brightness == {"dark": [True, False], "light": [False, True]}


def test_three_nodes_show_and_a_worker_points_to_the_coordinator(visit, cluster):
    cluster.feed(0.1)
    cluster.start_all()
    nodes = cluster.metrics()["nodes"]
    page = visit(cluster.workers[0])
    page.wait_for('[data-kind="worker"] a')
    assert not page.find("#totals").is_displayed()
    page.find("#findings a").click()
    page.wait_for("#nodes td", "coordinator")
    assert page.texts("#nodes td:first-child") == nodes
    page.node("window").click()
    assert page.texts("#actors td:nth-child(2)") == nodes * 2


def test_no_rate_spans_a_restart_and_no_total_falls(visit, cluster):
    cluster.flags = ["--follow", "--checkpoint-interval=1h"]
    cluster.feed(1)
    cluster.start_all()
    cluster.wait_for_records(1)
    page = visit(cluster.coordinator)
    page.wait_for("#throughput .legend", "read 0")
    for selector in "#totals .value", "#throughput .legend li":
        page.record(selector)
    cluster.workers.pop().kill()
    wait_until(lambda: len(page.texts("#nodes tbody tr")) == 2, "the job has restarted")
    cluster.wait_for_records(1)
    page.wait_for_polls(2)
    assert {text for text, _ in page.recorded("#totals .value")} == {"12,000"}
    assert {text for text, _ in page.recorded("#throughput .legend li")} <= {"read 0", "read –"}


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def assert_nothing_overlaps(page):
    boxes = page.boxes(".node .box, .edge .label")
    assert [pair for pair in combinations(boxes, 2) if overlap(*pair)] == []
    for box, name in zip(page.boxes(".node .box"), page.boxes(".node .name"), strict=True):
        assert name["right"] <= box["right"]


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_every_edge_of_a_join_has_room(visit, start, size):
    page = visit(start("unpaid_orders", "--rate=0.01", *HTTP, cwd=ROOT), size)
    wait_until(lambda: len(page.boxes(".edge")) >= 4, "the graph is drawn")
    assert_nothing_overlaps(page)


@pytest.mark.parametrize("query", ["q5", "q7"])
def test_nexmarks_largest_graphs_fit_a_laptop_and_show_their_text(visit, start, tmp_path, query):
    nexmark = ROOT / "benchmarks/nexmark"
    (tmp_path / "events").mkdir()
    tables = (nexmark / "tables.sql").read_text().replace("${DATA}", str(tmp_path))
    text = (nexmark / f"queries/{query}.sql").read_text()
    followed = tables.replace("'format' = 'json'", "'format' = 'json', 'source.monitor-interval' = '1 s'")
    (tmp_path / "job.sql").write_text(followed + text)
    page = visit(start("weir", "sql", "--file", tmp_path / "job.sql", *HTTP))
    page.wait_for("#sql", text.strip())
    assert_nothing_overlaps(page)
    assert all(
        box["left"] >= 0 and box["right"] <= LAPTOP[0] and box["width"] > 160 for box in page.boxes(".node .box")
    )


def test_rejected_rows_are_a_finding_and_no_results(visit, start, tmp_path):
    outputs = "--bad-output", tmp_path / "bad", "--late-output", tmp_path / "late", "--output", tmp_path / "out"
    job = start_window(start, *outputs, "--checkpoint-dir", tmp_path / "saved", "--checkpoint-interval=1h")
    page = visit(job)
    job.feed(json.dumps({"k": "<img id=injected>", "t": "never"}) + "\n")
    page.wait_for('[data-kind="rejected_records"]', "every one of its 1 records")
    page.wait_for("#rows td", "<img id=injected>")
    job.feed(events(("a", 600_000), ("straggler", 0)))
    page.wait_for("#rows td", "straggler")
    page.wait_for("#totals", "Results0none yetLate1")
    job.feed(events(("a", 700_000)))
    page.wait_for("#totals", "Results10 committed")
    assert list((tmp_path / "out").glob("part-*")) == page.texts("#injected") == []
    run("weir", "savepoint", job.address, tmp_path / "savepoints", "--stop")
    page.wait_for("#totals", "Results1all committed")


def test_beyond_loopback_the_rows_show_once_the_token_is_typed(visit, start):
    query = "window", "--input=-", "--time=t", "--key=k", "--window=tumbling:1m"
    job = start("weir", *query, "--http=0.0.0.0:0", "--http-token=sesame")
    job.feed(events(("a", 600_000), ("straggler", 0)))
    page = visit(job)
    page.wait_for("#totals", "Late1")
    assert "straggler" not in page.driver.page_source
    page.find("#token").send_keys("sesame", Keys.ENTER)
    page.wait_for("#rows td", "straggler")


def test_waiting_for_nodes_is_a_finding(visit, start):
    page = visit(start_window(start, "--coordinator", free_address(), "--nodes=3"))
    page.wait_for('[data-kind="waiting_for_nodes"]', "1 of 3")


def test_a_restart_is_a_finding_with_its_time_until_the_job_has_recovered(visit, start, tmp_path):
    (tmp_path / "fault").touch()
    flags = "--rate=1000", "--checkpoint-dir", tmp_path / "state", "--checkpoint-interval=1s", "--max-restarts=1000"
    page = visit(start("observed_job", "--fail", tmp_path / "fault", *flags, *HTTP))
    page.wait_for('[data-kind="restarting"]', 'Z: in "middle": the fault file exists')
    (tmp_path / "fault").unlink()
    page.wait_for("#findings", "Nothing is wrong.")
    assert "the last at" in page.texts("#uptime")[0] and not page.find("#notice").is_displayed()


def test_a_failed_checkpoints_cause_shows_whole(visit, start, tmp_path):
    timing = "--checkpoint-interval=100ms", "--checkpoint-timeout=300ms"
    page = visit(start_held(start, tmp_path / "hold", "--checkpoint-dir", tmp_path / "state", *timing), PHONE)
    page.wait_for("#checkpoints .wrapped", "--checkpoint-timeout")
    assert all(box["right"] <= PHONE[0] for box in page.boxes("#checkpoints .wrapped"))


def test_a_silent_file_with_a_long_path_keeps_its_name(visit, start, tmp_path):
    folder = tmp_path / ("deep-" * 30)
    folder.mkdir()
    (folder / "silent.jsonl").write_text(events(("a", 0)))
    (folder / "lively.jsonl").write_text(events(("a", 1), ("a", 121_000)))
    page = visit(start_window(start, "--follow", source=folder))
    page.wait_for('[data-kind="watermark_held"] h2', "/silent.jsonl")
    page.node("input").click()
    (row,) = [text for text in page.texts("#actors tr") if "silent.jsonl" in text]
    assert "silent for" in row and row.endswith("0 B")


def test_hot_keys_are_shares_of_the_operators_records(visit, start):
    job = start_window(start, "--parallelism", 8)
    job.feed(events(*(("hot" if n % 2 else f"cold{n % 16}", n) for n in range(32_000))))
    page = visit(job)
    page.wait_for('[data-kind="hot_key"]')
    page.node("window").click()
    first, *others = [text.rstrip("%").split(": ") for text in page.texts("#actors .key")]
    assert first[0] == "hot" and 40 <= int(first[1]) <= 60
    assert others and all(int(share) <= 15 for _, share in others)
    assert all(int(share) <= 15 for share in re.findall(r"cold\d+ (\d+)%", run("weir", "top", job.address).stdout))


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_64_actors_with_a_long_name_stay_readable(visit, start, size):
    name = "n" * 500
    page = visit(start("observed_job", "--name", name, "--parallelism=64", "--rate=1000", *HTTP), size)
    page.node(name).click()
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= size[0]
    assert_nothing_overlaps(page)
    page.find("#actors th button").click()
    assert page.texts("#actors tbody td:first-child")[:64] == [str(n) for n in range(63, -1, -1)]
    page.driver.execute_script("document.querySelector('#actors .scroll').scrollTo(300, 1000)")
    frame, heading = page.boxes("#actors .scroll")[0], page.boxes("#actors th")[0]
    assert (heading["top"], heading["left"]) == pytest.approx((frame["top"], frame["left"]), abs=1)


def test_a_row_every_five_seconds_shows_steadily(visit, start):
    job = start_window(start)
    page = visit(job)

    def send_for_five_seconds(number):
        job.feed(events(("a", number)))
        sent = metrics(job)["uptime_seconds"]
        wait_until(lambda: metrics(job)["uptime_seconds"] > sent + 5, "it is time for the next")

    # The first pause is news.
    for number in range(2):
        send_for_five_seconds(number)
    for selector in "#findings", "#graph", ".node.working":
        page.record(selector)
    for number in range(2, 4):
        send_for_five_seconds(number)
    assert {text for text, _ in page.recorded("#findings")} == {"Nothing is wrong."}
    assert len({top for _, top in page.recorded("#graph")}) == 1
    assert all(text for text, _ in page.recorded(".node.working"))

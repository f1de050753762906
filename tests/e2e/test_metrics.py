"""The metrics as Prometheus and `weir top` see them, and the server that hands them out."""

import json
import re
import shutil
import socket
import subprocess
import urllib.parse
from contextlib import ExitStack, suppress

import pytest
from observing import (
    HTTP,
    MARKUP,
    MARKUP_SHOWN,
    actors,
    answer_of,
    events,
    get,
    metrics,
    start_held,
    start_window,
    wait_for_records,
)
from support import PATIENCE_SECONDS, ROOT, committed, rows, run, wait_until


def promtool(*args, **options):
    done = subprocess.run(["promtool", *args], capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def total(text, name, operator):
    """The sum of a metric over an operator's actors."""
    values = re.findall(rf'^weir_{name}{{.*,operator="{operator}",.*}} (\S+)$', text, re.M)
    assert values, f"{operator} has no {name}"
    return sum(map(float, values))


def connect(job):
    host, port = job.address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE_SECONDS)


def answer(job, request):
    with connect(job) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def start_with_everything(start, folder):
    """A job with a hot key, a late record, a backlog figure and a checkpoint, so that it has every built-in metric."""
    (folder / "in.jsonl").write_text(events(*[(MARKUP, 0)] * 50, *[(MARKUP, 70_000)] * 50, ("late", 1)))
    flags = ("--follow", "--parallelism", 1, "--checkpoint-dir", folder / "state", "--checkpoint-interval", "100ms")
    job = start_window(start, *flags, source=folder / "in.jsonl")
    wait_for_records(job, "window", 101)
    wait_until(lambda: "weir_hot_key_ratio" in get(job.address, "/metrics"), "the key is sampled")
    wait_until(lambda: metrics(job)["checkpoints_completed"], "a checkpoint completes")
    return job


def test_promtool_accepts_the_rules_and_their_tests():
    promtool("check", "rules", ROOT / "monitoring/alerts.yml")
    promtool("test", "rules", ROOT / "monitoring/alerts_test.yml")


def test_promtool_accepts_the_metrics_and_the_manual_lists_them(start, tmp_path):
    window, observed = start_with_everything(start, tmp_path), start("observed_job", "--rate", 1000, *HTTP)
    wait_for_records(observed, "middle", 1)
    served = set()
    for job in (window, observed):
        text = get(job.address, "/metrics")
        promtool("check", "metrics", input=text)
        served |= set(re.findall(r"^# TYPE (\w+)", text, re.M))
    assert set(re.findall(r"`(weir_\w+)`", (ROOT / "docs/metrics.md").read_text())) == served
    assert set(re.findall(r"weir_\w+", (ROOT / "monitoring/alerts.yml").read_text())) <= served


def test_prometheus_scrapes_a_job(start, tmp_path):
    job = start("observed_job", "--name", MARKUP, "--rate", 1000, *HTTP)
    scrape = {"job_name": "weir", "scrape_interval": "1s", "static_configs": [{"targets": [job.address]}]}
    config = {"rule_files": [str(ROOT / "monitoring/alerts.yml")], "scrape_configs": [scrape]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    server = start(
        shutil.which("prometheus"),
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/data",
        "--web.listen-address=127.0.0.1:0",
    )
    wait_until(lambda: "ready to receive" in server.stderr, "Prometheus is ready")
    address = wait_until(lambda: re.search(r'"Listening on" address=(\S+)\s', server.stderr), "Prometheus listens")[1]

    def query(expression):
        return json.loads(get(address, "/api/v1/query?query=" + urllib.parse.quote(expression)))["data"]["result"]

    [seen] = wait_until(lambda: query('weir_user_total{name="seen"} > 0'), "Prometheus has scraped the job")
    assert seen["metric"]["operator"] == MARKUP_SHOWN
    assert [series["metric"]["instance"] for series in query("up")] == [job.address]
    gauges = {series["metric"]["name"]: series["value"][1] for series in query("weir_user_value")}
    assert gauges == {"threshold": "0.5", "undefined": "NaN"}


def test_everything_answers_while_the_job_is_backpressured(start, tmp_path):
    job = start_held(start, tmp_path / "hold")
    wait_until(lambda: get(job.address, "/healthz") == "running\n", "the job runs")
    assert "<title>Weir</title>" in get(job.address, "/")
    assert json.loads(get(job.address, "/api/why")).keys() == {"findings", "outlook"}
    spent = r'^weir_credits_in_use{.*operator="before",.*direction="out"} 4$'
    wait_until(lambda: re.search(spent, get(job.address, "/metrics"), re.M), "all four credits show as spent")
    waiting = r"^before/0 .* 0% +100% "
    wait_until(lambda: re.search(waiting, run("weir", "top", job.address).stdout, re.M), "top shows the wait")


def test_healthz_fails_while_the_job_restarts(start, tmp_path):
    fault = tmp_path / "fault"
    fault.touch()
    flags = ("--rate", 1000, "--checkpoint-dir", tmp_path / "state", "--max-restarts", 1000)
    job = start("observed_job", "--fail", fault, *flags, *HTTP)

    def health_is(status, state):
        text = answer(job, b"GET /healthz HTTP/1.1\r\n\r\n").decode()
        return text.startswith(f"HTTP/1.1 {status} ") and text.endswith(f"\n{state}\n")

    wait_until(lambda: health_is(503, "restarting"), "the job is unhealthy")
    fault.unlink()
    wait_until(lambda: health_is(200, "running"), "the job is healthy again")
    assert re.search(r"^weir_restarts_total.* [1-9]", get(job.address, "/metrics"), re.M)
    assert "the fault file exists" in metrics(job)["last_error"]


def test_bad_requests_are_refused_and_leave_the_job_alone(start):
    job = start_window(start)
    job.feed(events(("a", 0)))
    stop = b"POST /api/stop HTTP/1.1\r\n"
    for status, request in [
        (431, b"GET /" + b"a" * 100_000 + b" HTTP/1.1\r\n\r\n"),
        (431, stop + b"Padding: " + b"a" * 100_000 + b"\r\n\r\n"),
        (413, stop + b"Content-Length: 100000\r\n\r\n" + b" " * 100_000),
        (413, stop + b"Transfer-Encoding: chunked\r\n\r\n4000\r\n" + b" " * 0x4000 + b"\r\n0\r\n\r\n"),
        (400, b"\x00\xff not HTTP\r\n\r\n"),
        (400, stop + b"Content-Length: -1\r\n\r\n"),
        (400, stop + b"Content-Length: 10\r\n\r\n{}"),
        (400, stop + b"Content-Length: 3\r\n\r\n{[}"),
        (403, stop + b"Origin: null\r\n\r\n"),
        (405, b"GET /api/stop HTTP/1.1\r\n\r\n"),
        (405, b"DELETE /metrics HTTP/1.1\r\n\r\n"),
        (404, b"GET /../page.js HTTP/1.1\r\n\r\n"),
    ]:
        assert answer(job, request).startswith(b"HTTP/1.1 %d " % status), request[:60]
    assert answer(job, b"HEAD /metrics HTTP/1.1\r\n\r\n").endswith(b"\r\n\r\n")
    job.feed(events(("a", 1)))
    assert job.wait() == 0
    assert [row["count"] for row in rows(job.stdout)] == [2]


def test_slow_clients_are_dropped_and_keep_no_scrape_out(start):
    job = start("observed_job", "--rate", 1000, *HTTP)
    wait_for_records(job, "middle", 1)
    with ExitStack() as stack:
        slow = []
        for _ in range(100):
            slow.append(stack.enter_context(connect(job)))
            slow[-1].sendall(b"POST /api/stop HTTP/1.1\r\nNever-Ending: ")
        assert "weir_uptime_seconds" in get(job.address, "/metrics")
        for connection in slow:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
    assert get(job.address, "/healthz") == "running\n"


def test_counts_add_up_also_after_a_restore(start, tmp_path):
    source = tmp_path / "in.jsonl"
    source.touch()
    flags = ("--input", source, "--follow", "--time", "t", "--key", "k", "--window", "sliding:10s/1m", *HTTP)
    folders = ("--checkpoint-dir", tmp_path / "state", "--output", tmp_path / "out", "--bad-output", tmp_path / "bad")
    for number, parallelism, ending in [(1, 2, ()), (2, 3, ("--drain",))]:
        # Three are used, two fall between windows, one is late and one is rejected.
        offsets = [number * 600_000 + offset for offset in (0, 1, 2, 20_000, 30_000, -60_000)]
        with source.open("a") as file:
            file.write(events(*zip("abcdef", offsets, strict=True)) + '{"k":"a","t":"never"}\n')
        job = start("weir", "window", *flags, *folders, "--parallelism", parallelism)
        wait_for_records(job, "input", 7 * number)
        wait_for_records(job, "window", 6 * number)
        text = get(job.address, "/metrics")
        assert [total(text, f"records_{name}_total", "input") / number for name in ("in", "rejected")] == [7, 1]
        counts = [total(text, f"records_{name}_total", "window") / number for name in ("in", "no_window", "late")]
        assert counts == [6, 2, 1]
        assert total(text, "lateness_seconds_count", "window") == number
        assert metrics(job)["restored_records"] == 7 * (number - 1)
        assert run("weir", "stop", job.address, *ending).returncode == 0
        assert job.wait() == 0
    assert sum(json.loads(line)["count"] for line in committed(tmp_path / "out")) == 6
    assert "read 14, emitted 6, late 2, rejected 2, in no window 4;" in job.stderr


def test_filtered_records_are_counted():
    assert "read 1,000, emitted 750, late 0, rejected 0, filtered 250;" in run("observed_job", "--count", 1000).stderr


def test_top_prints_each_actor_once_when_piped(start):
    job = start_window(start, "--parallelism", 2)
    job.feed(events(*((f"key {i}", i) for i in range(100))))
    wait_for_records(job, "window", 100)
    top = run("weir", "top", job.address)
    assert top.returncode == 0
    assert top.stdout.startswith("window: running, ")
    assert top.stdout.count("ACTOR") == 1
    taken = {line.split()[0]: line.split()[3] for line in top.stdout.splitlines() if re.match(r"\w+/\d", line)}
    assert {"input/0", "window/0", "window/1", "output/0"} <= taken.keys()
    assert int(taken["window/0"]) + int(taken["window/1"]) == 100


@pytest.mark.parametrize("where", ["key", "operator"])
def test_markup_and_escapes_stay_text(start, tmp_path, where):
    if where == "key":
        job = start_with_everything(start, tmp_path)
    else:
        job = start_held(start, tmp_path / "hold", "--name", MARKUP)
    text = get(job.address, "/metrics")
    promtool("check", "metrics", input=text)
    assert f",{where}={json.dumps(MARKUP_SHOWN)}" in text
    top = run("weir", "top", job.address).stdout
    assert MARKUP_SHOWN[:17] in top
    assert "\x1b" not in text + top + run("weir", "why", job.address).stdout + job.stderr


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_rows_need_the_token_beyond_loopback(start, tmp_path, host):
    query = "window", "--input=-", "--time=t", "--key=k", "--window=tumbling:1m", "--bad-output", tmp_path
    job = start("weir", *query, "--http", f"{host}:0", "--http-token=sesame")
    address = job.address.replace(host, "127.0.0.1")
    job.feed(events(("a", 600_000), ("private key", 0)) + '{"k": "a", "t": "private time"}\n')
    token = {"Authorization": "Bearer sesame"}

    def reveals(path, **headers):
        status, text = answer_of(address, path, **headers)
        assert status == 200
        return set(re.findall(r"private (key|time)", text))

    wait_until(lambda: reveals("/api/all", **token) == {"key", "time"}, "both rows are kept")
    for path in "/api/all", "/api/job", "/api/why":
        assert reveals(path, **token)
        assert bool(reveals(path)) == bool(reveals(path, Authorization="Bearer other")) == (host == "127.0.0.1")
        assert not reveals(path, Host="127.0.0.1.example")
    assert not reveals("/metrics")


def test_a_bad_row_of_any_bytes_leaves_the_answers_valid(start, tmp_path):
    job = start_window(start, "--bad-output", tmp_path)
    job.popen.stdin.write(events(("a", 0)).encode() + b'{"k": "\xff\xc3' + "é".encode() * 100_000 + b"\n")
    job.popen.stdin.flush()
    (row,) = wait_until(lambda: actors(job, "input")[0]["recent_rows"], "the row is kept")
    assert row["text"].endswith("é...") and len(row["text"]) < 500
    assert "rejected 1 of its 2" in run("weir", "why", job.address).stdout

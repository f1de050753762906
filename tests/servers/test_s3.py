"""Checkpoints and savepoints in a real S3 server."""

import http.client
import json
import random
import re
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import committed, run, wait_until

RECORDS = 20_000


def succeed(*args):
    done = run("weir", *args)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Query:
    """A `weir window` command, and the output of an undisturbed run."""

    def __init__(self, folder, lines, window):
        (folder / "events.csv").write_text("t,k\n" + "".join(lines))
        plain = ["window", "--input", folder / "events.csv", "--time=t", "--key=k", f"--window={window}"]
        succeed(*plain, "--output", folder / "expected")
        self.expected = committed(folder / "expected")
        self.output = folder / "output"
        self.command = [*plain, "--output", self.output]

    def saved_in(self, path, *flags):
        return [*self.command, f"--checkpoint-dir={path}", "--checkpoint-interval=50ms", *flags]

    def assert_exact(self):
        assert committed(self.output) == self.expected


@pytest.fixture
def query(tmp_path):
    return Query(tmp_path, (f"{n * 10},key{n % 37}\n" for n in range(RECORDS)), "sliding:10s/2s")


@pytest.fixture
def large_query(tmp_path):
    """Its state is 20 MB that do not compress."""
    seeded = random.Random(1)
    return Query(tmp_path, (f"{n},{seeded.randbytes(500).hex()}\n" for n in range(RECORDS)), "tumbling:1h")


def wait_for_checkpoint(job, path, records):
    def reached():
        assert job.popen.poll() is None, job.stderr
        done = run("weir", "inspect", path, "--json")
        operators = json.loads(done.stdout)["operators"] if done.returncode == 0 else []
        return operators and operators[0]["records"]["in"] >= records

    wait_until(reached, f"{records} records are checkpointed")


def stop_at_savepoint(start, query, path):
    job = start("weir", *query.saved_in(f"{path}/first", "--follow", "--parallelism=1", "--http=127.0.0.1:0"))
    wait_for_checkpoint(job, f"{path}/first", RECORDS)
    savepoint = succeed("savepoint", job.address, f"{path}/saved/", "--stop").strip()
    assert job.wait() == 0, job.stderr
    return savepoint


def test_s3_reads_ranges_and_sizes_as_the_other_file_systems_do(bucket, monkeypatch):
    monkeypatch.setenv("WEIR_TEST_S3_FOLDER", bucket.path)
    done = run("weir_tests", "--no-skip", "--test-case=S3 gives sizes and ranges")
    assert done.returncode == 0, done.stdout
    assert re.search(r"test cases: +1 \| +1 passed", done.stdout)


def test_output_is_exact_through_kills(bucket, query, start):
    for life in (1, 2, 3):
        job = start("weir", *query.saved_in(bucket.path, "--follow", "--rate=10000", f"--parallelism={life}"))
        wait_until(lambda epoch=life: f"/completed-{epoch}-" in bucket.listing(), "the job has taken over")
        wait_for_checkpoint(job, bucket.path, life * RECORDS // 5)
        job.kill()
    succeed(*query.saved_in(bucket.path))
    query.assert_exact()
    assert re.findall(r"/checkpoint-(\d+)-", bucket.listing()) == ["4"]


@pytest.mark.sanitized
@pytest.mark.parametrize("folder", ["plain", "Zürich 東京/a+b &c=%20?#<d>"])
def test_a_savepoint_is_inspected_and_restored(bucket, query, start, folder):
    path = f"{bucket.path}/{folder}"
    savepoint = stop_at_savepoint(start, query, path)
    assert savepoint.startswith(f"{path}/saved/savepoint-")
    assert "/savepoint</Key>" in bucket.listing(f"{folder}/saved/")
    assert json.loads(succeed("inspect", savepoint, "--json"))["savepoint"]
    succeed(*query.saved_in(f"{path}/second", "--restore", savepoint, "--parallelism=3"))
    query.assert_exact()


def test_a_large_file_goes_in_parts(bucket, large_query, start):
    savepoint = stop_at_savepoint(start, large_query, bucket.path)
    # The tag of an object that was uploaded in parts ends with their number.
    assert re.search(r"<ETag>[^<]*-3[^<]*</ETag>", bucket.listing("saved/"))
    succeed(*large_query.saved_in(f"{bucket.path}/second", "--restore", savepoint))
    large_query.assert_exact()


def test_spilled_state_is_exact_through_kills(bucket, large_query, start):
    command = large_query.saved_in(bucket.path, "--state-memory=1MiB")
    for life, parallelism in enumerate((2, 2, 3), start=1):
        job = start("weir", *command, "--follow", "--rate=10000", f"--parallelism={parallelism}")
        wait_for_checkpoint(job, bucket.path, life * RECORDS // 4)
        job.kill()
    succeed(*command)
    large_query.assert_exact()


def test_a_checkpoint_is_found_beyond_the_first_page_of_a_listing(bucket, query):
    succeed(*query.saved_in(bucket.path))
    before = succeed("inspect", bucket.path, "--json")
    bucket.curl(f"/{bucket.prefix}/a-[1-1050]", "-X", "PUT", "--parallel", "--parallel-max", "8")
    assert "/checkpoint-" not in bucket.listing()
    assert succeed("inspect", bucket.path, "--json") == before
    succeed(*query.saved_in(bucket.path))
    query.assert_exact()


def test_a_job_outlasts_its_server(bucket, query, start, servers):
    job = start("weir", *query.saved_in(bucket.path, "--follow", "--rate=5000", "--http=127.0.0.1:0"))
    wait_for_checkpoint(job, bucket.path, 1)
    servers.stop("s3")
    wait_until(lambda: "does not answer" in job.stderr or job.popen.poll(), "the job has run out of tries")
    servers.start("s3")
    wait_for_checkpoint(job, bucket.path, RECORDS)
    succeed("stop", job.address, "--drain")
    assert job.wait() == 0, job.stderr
    query.assert_exact()


@contextmanager
def relay_to(bucket, monkeypatch, hangs_up):
    """Passes requests on. `hangs_up(request, connection)` comes once one is sent, and says whether to cut it off."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(http.client.HTTPConnection(bucket.address)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                if hangs_up(self, server):
                    return
                answer = server.getresponse()
                body = answer.read()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{relay.server_port}")
        yield
        relay.shutdown()


def test_a_commit_that_is_cut_off_loses_no_file(bucket, query, monkeypatch):
    cut_off, seeded = set(), random.Random(1)

    def hangs_up(request, server):
        if request.command != "POST" or "uploadId=" not in request.path or request.path in cut_off:
            return False
        cut_off.add(request.path)
        # The moment is the fault: MinIO is at risk for about a millisecond.
        time.sleep(seeded.uniform(0, 0.002))
        return True

    with relay_to(bucket, monkeypatch, hangs_up):
        succeed(*query.command[:-1], bucket.path, "--parallelism=24")
    keys = re.findall(r"<Key>(.*?)</Key>", bucket.listing())
    assert len(cut_off) == len(keys) > 10
    query.output.mkdir()
    for key in keys:
        (query.output / key.split("/")[-1]).write_bytes(bucket.download(key))
    query.assert_exact()


def test_a_write_whose_answer_is_lost_is_known_as_the_jobs_own(bucket, query, monkeypatch):
    lost = set()

    def hangs_up(request, server):
        if "If-None-Match" not in request.headers or request.path in lost:
            return False
        lost.add(request.path)
        server.getresponse().read()
        return True

    with relay_to(bucket, monkeypatch, hangs_up):
        done = run("weir", *query.saved_in(bucket.path))
    assert done.returncode == 0, done.stderr
    assert [path.split("/")[-1] for path in lost if "/epoch-" in path] == ["epoch-1-0"]
    query.assert_exact()


def test_a_second_job_that_is_refused_leaves_the_first_running(bucket, query, start):
    first = start("weir", *query.saved_in(bucket.path, "--follow", "--rate=2000"))
    wait_for_checkpoint(first, bucket.path, 1000)
    assert "no longer fits its state" in run("weir", *query.saved_in(bucket.path, "--changelog")).stderr
    first.popen.terminate()
    assert first.wait() == 0, first.stderr


def test_a_second_job_fences_the_first(bucket, query, start):
    first = start("weir", *query.saved_in(bucket.path, "--follow", "--rate=2000"))
    wait_for_checkpoint(first, bucket.path, 1000)
    succeed(*query.saved_in(bucket.path))
    assert first.wait() == 1
    assert "another coordinator has taken over" in first.stderr
    query.assert_exact()


@pytest.mark.parametrize(
    ("variable", "value", "remedy"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong-secret", "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("AWS_SECRET_ACCESS_KEY", "", "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("AWS_SESSION_TOKEN", "wrong-secret", "Check AWS_SESSION_TOKEN"),
    ],
)
def test_wrong_credentials_are_named_and_not_shown(bucket, query, monkeypatch, variable, value, remedy):
    monkeypatch.setenv(variable, value)
    done = run("weir", *query.saved_in(bucket.path))
    assert done.returncode > 0
    assert remedy in done.stderr
    assert "-secret" not in done.stderr


@pytest.mark.parametrize(
    ("path", "remedy"),
    [("s3://absent/job", "Create the bucket"), ("s3://", "s3://BUCKET/FOLDER"), ("s3://weir/../job", "cannot have")],
)
def test_a_wrong_path_is_refused(bucket, query, path, remedy):
    done = run("weir", *query.saved_in(path), cwd=query.output.parent)
    assert done.returncode > 0
    assert remedy in done.stderr


def test_late_records_go_to_s3(bucket, tmp_path):
    query = Query(tmp_path, ["1000,a\n", "90000,a\n", "2000,b\n"], "tumbling:10s")
    succeed(*query.command, f"--late-output={bucket.path}/late")
    [key] = re.findall(r"<Key>([^<]*\.jsonl)</Key>", bucket.listing("late/"))
    assert json.loads(bucket.download(key)) == {"t": 2000, "k": "b"}

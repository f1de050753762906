"""Lakes and checkpoints in a folder, in MinIO and in HDFS."""

import json
import re
import time
import urllib.request
import uuid
from pathlib import Path
from random import Random
from urllib.parse import quote

import duckdb
import pytest
from e2e.kills import random_flags
from e2e.sql_scripts import sql, table, values
from stores import stopped, wait_for_outage
from support import run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")
HOURS, PER_HOUR = 4, 6000


class Folder:
    server = None

    def __init__(self, folder):
        self.path = str(folder / "store")

    def files(self):
        """By their paths within the store."""
        return {
            str(each.relative_to(self.path)): each.read_bytes() for each in Path(self.path).rglob("*") if each.is_file()
        }


class S3:
    server = "s3"

    def __init__(self, bucket):
        self.bucket, self.path = bucket, bucket.path

    def files(self):
        listing = self.bucket.listing()
        assert "<IsTruncated>false" in listing
        keys = re.findall(r"<Key>(.*?)</Key>", listing)
        return {key.split("/", 1)[1]: self.bucket.download(key) for key in keys}


class Hdfs:
    server = "hdfs"

    def __init__(self, port):
        self.folder = f"/{uuid.uuid4().hex}"
        self.path, self.url = f"webhdfs://127.0.0.1:{port}{self.folder}", f"http://127.0.0.1:{port}/webhdfs/v1"

    def get(self, path, operation):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"{self.url}{quote(self.folder + path)}?op={operation}&user.name=weir").read()

    def files(self, folder=""):
        found = {}
        for entry in json.loads(self.get(folder, "LISTSTATUS"))["FileStatuses"]["FileStatus"]:
            path = f"{folder}/{entry['pathSuffix']}"
            found |= self.files(path) if entry["type"] == "DIRECTORY" else {path[1:]: self.get(path, "OPEN")}
        return found


@pytest.fixture
def store(request, servers, tmp_path):
    if request.param == "folder":
        return Folder(tmp_path)
    if request.param == "s3":
        return S3(request.getfixturevalue("bucket"))
    servers.start("hdfs")
    return Hdfs(9870 + servers.port_offset)


def records_saved(path):
    done = run("weir", "inspect", path, "--json")
    operators = json.loads(done.stdout)["operators"] if done.returncode == 0 else []
    return operators[0]["records"]["in"] if operators else 0


def kill_after(job, checkpoints, position, random):
    wait_until(lambda: job.popen.poll() is not None or records_saved(checkpoints) >= position, "it is that far")
    time.sleep(random.uniform(0, 0.1))
    assert job.kill() == -9, job.stderr


@pytest.mark.parametrize(
    ("store", "compact"), [("folder", False), ("s3", False), ("s3", True), ("hdfs", True)], indirect=["store"]
)
def test_a_topic_becomes_partitioned_parquet_through_20_kills_and_rescales(store, compact, kafka, start, tmp_path):
    random, topic, count = Random(store.server), kafka.topic(3), HOURS * PER_HOUR
    source = table(
        "a",
        "id BIGINT, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR ts AS ts",
        "kafka",
        topic=topic,
        format="json",
        properties__bootstrap__servers=kafka.server,
        scan__startup__mode="earliest-offset",
    )
    target = table(
        "b",
        "id BIGINT, ts TIMESTAMP_LTZ(3), hr STRING",
        path=store.path,
        format="parquet",
        auto_compaction=compact,
        sink__partition_commit__trigger="partition-time",
        sink__partition_commit__delay="1 h",
        sink__partition_commit__policy__kind="success-file",
        partition__time_extractor__timestamp_pattern="1970-01-01 $hr:00:00",
    ).replace(") WITH", ") PARTITIONED BY (hr) WITH")
    insert = target + "INSERT INTO b SELECT id, ts, DATE_FORMAT(ts, 'HH') FROM a"
    for partition in range(3):
        kafka.send(topic, ({"id": n, "t": n * 3_600_000 // PER_HOUR} for n in range(partition, count, 3)), partition)
    for life, position in enumerate(sorted(random.randrange(count // 2) for _ in range(20))):
        flags = f"--parallelism={1 + life % 3}", f"--unaligned-after={random.choice(['0ms', '1s'])}", "--rate=4000"
        job = start("weir", "sql", source + insert, "--checkpoint-dir=saved", "--checkpoint-interval=100ms", *flags)
        kill_after(job, "saved", position, random)
    sql(source.replace("WITH (", "WITH ('scan.bounded.mode' = 'latest-offset', ") + insert, "--checkpoint-dir=saved")

    files = store.files()
    assert sorted(name for name in files if not name.endswith(".parquet")) == [
        f"hr=0{h}/_SUCCESS" for h in range(HOURS)
    ]
    for name, content in files.items():
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / name).write_bytes(content)
    found = duckdb.sql("SELECT id, hr FROM 'copy/*/*.parquet' ORDER BY id").fetchall()
    assert found == [(n, f"0{n // PER_HOUR}") for n in range(count)]
    assert values("SELECT COUNT(DISTINCT id), MAX(hr) FROM t", f"--table=t={store.path}") == [(count, f"0{HOURS - 1}")]


@pytest.mark.parametrize("store", ["hdfs"], indirect=True)
def test_input_output_and_checkpoints_are_all_in_hdfs(store, start):
    random, count = Random(1), 20_000
    source = table("a", "id BIGINT", path=f"{store.path}/in ü", format="csv", sink__compression="gzip")
    numbers = {"fields__id__kind": "sequence", "fields__id__start": 1, "fields__id__end": count}
    sql(table("n", "id BIGINT", "datagen", rows_per_second=10**9, **numbers) + source + "INSERT INTO a SELECT * FROM n")
    target = table("b", "id BIGINT", path=f"{store.path}/out", format="json", sink__rolling_policy__file_size="1MB")
    script, saved = source + target + "INSERT INTO b SELECT DISTINCT id FROM a", f"{store.path}/saved"
    for position in 1000, 3000, 5000:
        job = start("weir", "sql", script, f"--checkpoint-dir={saved}", *random_flags([], random), "--rate=3000")
        kill_after(job, saved, position, random)
    assert "resum" in sql(script, f"--checkpoint-dir={saved}").stderr
    assert sorted(values(target + "TABLE b")) == [(n,) for n in range(1, count + 1)]
    assert not [name for name in store.files() if name.startswith("out/.")]


@pytest.mark.parametrize("store", ["s3", "hdfs"], indirect=True)
def test_an_outage_of_the_store_is_waited_out_and_named(store, servers, start):
    target = table("b", "id BIGINT", path=store.path, format="json")
    job = start(
        "weir",
        "sql",
        target + "INSERT INTO b SELECT id FROM t",
        "--table=t=-",
        "--follow",
        "--http=127.0.0.1:0",
        "--checkpoint-interval=50ms",
    )
    job.feed('{"id": 1}\n')
    wait_until(lambda: run("weir", "sql", target + "TABLE b").stdout, "the first row is there")
    with stopped(servers, store.server):
        job.feed('{"id": 2}\n')
        wait_for_outage(job)
    wait_until(lambda: sorted(values(target + "TABLE b")) == [(1,), (2,)], "both rows are there")


def test_a_folder_in_s3_is_followed_from_before_its_first_file(bucket, start):
    lake = table("t", "id INT", path=bucket.path, format="parquet", source__monitor_interval="20 ms")
    follower = start("weir", "sql", lake + "TABLE t")
    wait_until(lambda: "has no files yet" in follower.stderr, "it has looked")
    for number in 1, 2:
        sql(lake + f"INSERT INTO t VALUES ({number})")
        wait_until(lambda n=number: f'"id":{n}' in follower.stdout, "the new file is read")
    assert follower.stdout == '{"id":1}\n{"id":2}\n'

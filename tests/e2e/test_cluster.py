"""Several processes run one job, and commit what a single process does whatever happens to them."""

import os
import re
import signal
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import kills
import pytest
from cluster import (
    LOOPBACK_SCENARIOS,
    PORT_OFFSET,
    Cluster,
    certificates,
    free_address,
    generated_input,
    generated_query,
    node_counts,
    wait_for_nodes,
    worker_killed,
)
from observing import HTTP, actors, get, wait_for_finding, wait_for_records
from support import BIN, PATIENCE_SECONDS, ROOT, rows, run, wait_until

MIB = 1 << 20
# So that a loaded machine does not pass for a lost node, where a test counts restarts.
PATIENT = "--failure-timeout=2m"
SCENARIOS = [
    pytest.param(scenario, marks=[pytest.mark.sanitized] if scenario is worker_killed else [])
    for scenario in LOOPBACK_SCENARIOS
]


def make_cluster(start, folder, window="tumbling:5s"):
    return Cluster(start, BIN / "weir", folder, "in.csv", generated_input(), generated_query(window))


@pytest.fixture
def cluster(start, tmp_path):
    return make_cluster(start, tmp_path)


def assert_same_as_one_process(cluster):
    expected = kills.undisturbed(cluster.job, cluster.folder / "alone")
    assert expected["output"] and expected["late-output"]
    assert kills.differences(expected, cluster.folder) == []


@pytest.mark.parametrize("window", ["sliding:10s/2s", "session:400ms"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_three_nodes_commit_what_one_process_does(start, tmp_path, scenario, window):
    cluster = make_cluster(start, tmp_path, window)
    scenario(cluster)
    assert_same_as_one_process(cluster)


def test_a_worker_leaves_on_sigterm(cluster):
    cluster.feed(0.1)
    cluster.start_all()
    cluster.advance(0.3)
    with cluster.fault(leaves=2):
        leaving = cluster.workers.pop()
        leaving.popen.send_signal(signal.SIGTERM)
    assert leaving.wait() == 0, leaving.stderr
    cluster.finish()
    assert_same_as_one_process(cluster)


def test_a_savepoint_stops_all_nodes_and_restores_on_fewer(cluster, tmp_path):
    cluster.feed(0.1)
    cluster.start_all(PATIENT)
    cluster.advance(0.3)
    savepoint = cluster.control("savepoint", tmp_path / "savepoints", "--stop").strip()
    cluster.wait_for_clean_exits()

    cluster.checkpoints = tmp_path / "new checkpoints"
    cluster.start_all("--restore", savepoint, nodes=2)
    cluster.finish()
    assert_same_as_one_process(cluster)


def test_stop_ends_all_nodes_and_a_rerun_resumes(cluster):
    cluster.feed(0.1)
    cluster.start_all(PATIENT)
    cluster.advance(0.3)
    cluster.control("stop")
    cluster.wait_for_clean_exits()

    cluster.start_all()
    assert "resuming from checkpoint" in cluster.coordinator.stderr
    cluster.finish()
    assert_same_as_one_process(cluster)


def test_the_coordinator_shows_every_node(cluster):
    cluster.feed(1)
    cluster.start_all(PATIENT)
    coordinator = cluster.coordinator
    wait_for_records(coordinator, "window", 12_000)

    nodes = cluster.metrics()["nodes"]
    assert nodes[0] == cluster.address and len(set(nodes)) == 3
    windows = actors(coordinator, "window")
    assert [actor["node"] for actor in windows] == nodes * 2
    counts = [actor["records"]["in"] for actor in windows]
    assert all(counts) and sum(counts) == 12_000

    scraped = get(coordinator.address, "/metrics")
    assert re.findall(r'^weir_records_in_total{.*operator="window".*} (\d+)$', scraped, re.M) == list(map(str, counts))
    assert re.findall(r"^window/(\d)", cluster.control("top"), re.M) == list("012345")
    late = sum(actor["records"]["late"] for actor in windows)
    wait_until(lambda: f"{late} of 12,000 records came too late" in cluster.control("why"), "all late records count")


def peak_memory(node):
    return int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{node.popen.pid}/status").read_text())[1]) * 1024


def test_a_slow_sink_holds_back_a_source_on_another_node(start, tmp_path):
    address, hold = free_address(), tmp_path / "hold"
    hold.touch()
    coordinator = start("cluster_job", "--coordinator", address, "--nodes", 2, PATIENT, *HTTP)
    worker = start("cluster_job", "--join", address, "--hold", hold, PATIENT)
    wait_for_nodes(coordinator, 2)
    wait_for_finding(coordinator, "backpressure", "sink")
    (source,), (_, slow_sink) = actors(coordinator, "source"), actors(coordinator, "sink")
    assert source["node"] != slow_sink["node"]
    assert source["records"]["out"] < 10_000

    before = [peak_memory(node) for node in (coordinator, worker)]
    hold.unlink()
    # Some 150 MiB cross to the worker.
    wait_for_records(coordinator, "sink", 300_000)
    for node, peak in zip((coordinator, worker), before, strict=True):
        assert peak_memory(node) - peak < 32 * MIB


def test_a_node_with_another_job_is_refused_with_the_difference(cluster, start, tmp_path):
    cluster.feed(0.1)
    cluster.start_all(PATIENT, nodes=2)
    job = [str(word).replace("tumbling:5s", "tumbling:7s") for word in kills.with_outputs(cluster.job, tmp_path)]
    stranger = start(*job, *cluster.flags, "--join", cluster.address)
    assert stranger.wait() == 1
    assert "7s" in stranger.stderr and "5s" in stranger.stderr
    cluster.finish()
    assert node_counts(cluster.coordinator) == [2]


def test_a_record_type_with_no_description_is_refused_before_the_start():
    assert run("cluster_job", "--records=undescribed").returncode == 0
    refused = run("cluster_job", "--records=undescribed", "--coordinator", free_address(), "--nodes", 2)
    assert refused.returncode == 2
    assert '"source"' in refused.stderr and "WEIR_RECORD" in refused.stderr


def test_a_checkpoint_folder_that_is_not_shared_is_an_error(cluster, tmp_path):
    cluster.feed(0.1)
    cluster.start_coordinator(nodes=2)
    cluster.checkpoints = tmp_path / "its own"
    cluster.start_worker()
    for node in cluster.coordinator, *cluster.workers:
        assert node.wait() == 1
        assert "the checkpoint folder is not shared" in node.stderr


def test_losing_a_node_with_no_checkpoints_fails_the_job(start):
    address = free_address()
    coordinator = start("cluster_job", "--coordinator", address, "--nodes", 3, "--rate", 1000, PATIENT, *HTTP)
    lost, other = (start("cluster_job", "--join", address, PATIENT) for _ in range(2))
    wait_for_records(coordinator, "sink", 1)
    lost.kill()
    assert (coordinator.wait(), other.wait()) == (1, 1)
    assert "--checkpoint-dir" in coordinator.stderr


def test_listening_beyond_loopback_needs_tls_or_insecure():
    everywhere = free_address().replace("127.0.0.1", "0.0.0.0")
    for flags in ("--coordinator", everywhere, "--nodes", 2), ("--join", free_address(), "--listen", everywhere):
        refused = run("cluster_job", *flags)
        assert refused.returncode == 2
        assert "--insecure" in refused.stderr and "--tls-cert" in refused.stderr


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE_SECONDS)


def is_admitted(address, certificate=None):
    """Whether a TLS client gets as far as the node's greeting."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate.with_suffix(".pem"), certificate.with_suffix(".key"))
    with suppress(ssl.SSLError, ConnectionError), context.wrap_socket(connect(address)) as connection:
        return connection.recv(1) != b""
    return False


def test_tls_admits_only_the_clusters_certificates_and_shrugs_off_garbage(cluster, tmp_path):
    tls = certificates(tmp_path / "ours", "a", "b")
    (foreign,) = certificates(tmp_path / "theirs", "a")
    cluster.feed(0.1)
    cluster.start_coordinator(*tls[0], PATIENT, nodes=2)
    cluster.start_worker(*tls[1], PATIENT)
    wait_for_nodes(cluster.coordinator, 2)
    # The foreign node trusts this cluster, so it is the coordinator that must refuse.
    strangers = [cluster.node("--join", cluster.address, *flags) for flags in ((), (*foreign[:2], tls[0][2]))]
    cluster.advance(0.2)

    for address in cluster.metrics()["nodes"]:
        assert is_admitted(address, tmp_path / "ours/a")
        assert not is_admitted(address, tmp_path / "theirs/a")
        assert not is_admitted(address)
        for garbage in b"", b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 32, Random(1).randbytes(100_000):
            with connect(address) as connection, suppress(ConnectionError):
                connection.sendall(garbage)
    for stranger in strangers:
        wait_until(lambda stranger=stranger: "did not let this node in" in stranger.stderr, "it is turned away")
    cluster.finish()
    assert node_counts(cluster.coordinator) == [2]
    assert_same_as_one_process(cluster)


def test_under_tls_a_killed_worker_takes_no_other_connection_with_it(cluster, tmp_path):
    (tls,) = certificates(tmp_path / "tls", "a")
    cluster.feed(0.1)
    cluster.start_all(*tls, PATIENT)
    cluster.advance(0.3)
    with cluster.fault(leaves=2):
        cluster.workers.pop().kill()
    (survivor,) = cluster.workers
    cluster.finish()
    assert "the coordinator was lost" not in survivor.stderr
    assert_same_as_one_process(cluster)


@contextmanager
def damaging_relay(target, armed):
    """Passes connections on. Once `armed` is set, it changes one letter of one key on its way to the caller."""

    def pump(source, sink, damages):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if damages and armed.is_set() and b"key-" in data:
                    armed.clear()
                    data = data.replace(b"key-", b"kez-", 1)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with connect(target) as onward:
                threading.Thread(target=pump, args=(self.request, onward, False), daemon=True).start()
                pump(onward, self.request, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()


def test_a_batch_that_is_damaged_on_its_way_is_an_error_and_is_sent_again(cluster):
    armed = threading.Event()
    cluster.feed(0.1)
    cluster.start_coordinator(PATIENT, nodes=2)
    wait_until(lambda: "coordinating at" in cluster.coordinator.stderr, "the coordinator listens")
    with damaging_relay(cluster.address, armed) as relay:
        cluster.workers.append(cluster.node("--join", relay, PATIENT))
        wait_for_nodes(cluster.coordinator, 2)
        cluster.advance(0.2)
        armed.set()
        cluster.feed(0.6)
        wait_until(lambda: node_counts(cluster.coordinator) == [2, 2], "the job restarts")
        assert "a message from another node cannot be read" in cluster.coordinator.stderr
        cluster.finish()
    assert_same_as_one_process(cluster)


def test_more_certificates_come_from_the_same_authority(tmp_path):
    certificates(tmp_path, "a")
    certificates(tmp_path, "b")
    verdicts = kills.run_to_end(["openssl", "verify", "-CAfile", tmp_path / "ca.pem", *tmp_path.glob("[ab].pem")])
    assert verdicts.count(": OK") == 2
    assert {key.stat().st_mode & 0o777 for key in tmp_path.glob("*.key")} == {0o600}


def test_the_sample_cluster_prints_what_one_process_does():
    environment = {**os.environ, "WEIR_BIN": str(BIN), "WEIR_PORT_OFFSET": str(PORT_OFFSET)}
    options = {"env": environment, "capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
    sample = subprocess.run([ROOT / "scripts/cluster"], **options)
    assert sample.returncode == 0, sample.stderr
    assert "running on 3 node(s)" in sample.stderr
    assert rows(sample.stdout) == rows(run("orders", cwd=ROOT).stdout)


@pytest.mark.parametrize("apart", ["in", "out"])
def test_input_and_output_folders_must_be_shared(start, tmp_path, apart):
    """The nodes' relative paths lead to the same folders, but for one."""
    first, second = tmp_path / "first", tmp_path / "second"
    second.mkdir()
    for name in "in", "out":
        (first / name).mkdir(parents=True)
        (second / name).mkdir() if name == apart else (second / name).symlink_to(first / name)
    for node, key in (second, "y"), (first, "x"):
        for name in "ab":
            (node / f"in/{name}.csv").write_text(f"t,k\n1700000000000,{key}\n")
    job = "weir", "window", "--input=in", "--time=t", "--key=k", "--window=tumbling:1s", "--output=out"
    address = free_address()
    nodes = start(*job, "--coordinator", address, "--nodes=2", cwd=first), start(*job, "--join", address, cwd=second)
    for node in nodes:
        assert node.wait() == 1
        assert f"the {'input' if apart == 'in' else 'output folder'} is not shared" in node.stderr
    assert list(tmp_path.glob("*/out/part-*")) + list(tmp_path.glob("*/out/.shared*")) == []

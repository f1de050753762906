"""`weir window` on three nodes, and the things that happen to them.

A disturbed job follows its input, which grows only as a scenario feeds it. So it cannot end before the fault, however
slow the machine is, and it has records to read after each one.
"""

import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

from e2e.kills import run_to_end, with_outputs
from e2e.observing import HTTP, get
from support import PATIENCE_SECONDS, ROOT, wait_until

PORT_OFFSET = int(os.environ.get("WEIR_PORT_OFFSET", "20000"))
ETCD = f"127.0.0.1:{2379 + PORT_OFFSET}"
# Sets the rate, so that records are under way when a fault comes.
SECONDS_OF_INPUT = 2

_ports = itertools.cycle(range(7401 + PORT_OFFSET, 7900 + PORT_OFFSET))


def free_address():
    """Its port is below those that the kernel hands to clients, so it stays free while its node is down."""
    for port in itertools.islice(_ports, 500):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return f"127.0.0.1:{port}"
    raise AssertionError("no port is free")


def generated_input():
    """A record every 10 ms, some a little or far behind."""
    random = Random(1)
    lines = ["t,k,v\n"]
    for index in range(12_000):
        lag = random.randint(0, random.choices([0, 4_000, 900_000], weights=[85, 13, 2])[0])
        lines.append(f"{1_700_000_000_000 + 10 * index - lag},key-{random.randrange(40)},{random.randrange(500)}\n")
    return "".join(lines).encode()


def generated_query(window):
    return f"--time t --key k --value v --window {window} --disorder 500ms --lateness 2s".split()


def node_counts(coordinator):
    """How many nodes each attempt so far began on."""
    return [int(count) for count in re.findall(r"running on (\d+) node", coordinator.stderr)]


def wait_for_nodes(coordinator, count):
    def reached():
        assert coordinator.popen.poll() is None, coordinator.stderr
        return node_counts(coordinator)[-1:] == [count]

    wait_until(reached, f"the job runs on {count} nodes")


class Cluster:
    """The nodes of one job. `start` is as the fixture of that name, and the outputs are in `folder`."""

    def __init__(self, start, weir, folder, file_name, text, query):
        self._start, self.weir, self.folder = start, Path(weir).resolve(), folder
        self._input, self._lines, self._fed = folder / file_name, text.splitlines(keepends=True), 0
        self._header = 0 if ".jsonl" in self._input.suffixes else 1
        self._input.touch()
        self.job = [self.weir, "window", "--input", self._input, *query]
        self.flags = ["--follow", f"--rate={len(self._lines) // SECONDS_OF_INPUT}", "--checkpoint-interval=100ms"]
        self.checkpoints = folder / "checkpoints"
        self.address = free_address()
        self.coordinator, self.workers = None, []
        # The command that enters the coordinator's network namespace, if it has one.
        self.beside_coordinator = []
        # Seconds from each fault until a checkpoint was complete again.
        self.recoveries = []

    def node(self, *flags, inside=(), **options):
        job = [*with_outputs(self.job, self.folder), f"--checkpoint-dir={self.checkpoints}", "--threads=2", *HTTP]
        return self._start(*inside, *job, *self.flags, *flags, **options)

    def start_coordinator(self, *flags, nodes=3, **options):
        place = ("--coordinator", self.address, "--nodes", nodes)
        self.coordinator = self.node(*place, *flags, inside=self.beside_coordinator, **options)

    def start_worker(self, *flags, **options):
        self.workers.append(self.node("--join", self.address, *flags, **options))

    def start_all(self, *flags, nodes=3):
        self.start_coordinator(*flags, nodes=nodes)
        for _ in range(nodes - 1):
            self.start_worker(*flags)
        wait_for_nodes(self.coordinator, nodes)

    def metrics(self):
        assert self.coordinator.popen.poll() is None, self.coordinator.stderr
        if not self.beside_coordinator:
            return json.loads(get(self.coordinator.address, "/api/job"))
        script = f"from e2e.observing import get; print(get({self.coordinator.address!r}, '/api/job'))"
        command = [*self.beside_coordinator, sys.executable, "-c", script]
        return json.loads(subprocess.check_output(command, cwd=ROOT / "tests", timeout=PATIENCE_SECONDS))

    def feed(self, share):
        """Grows the input to this share of the whole."""
        end = round(len(self._lines) * share)
        with self._input.open("ab") as file:
            file.write(b"".join(self._lines[self._fed : end]))
        self._fed = end

    def wait_for_records(self, share):
        def read():
            return sum(actor["records"]["in"] for op in self.metrics()["operators"][:1] for actor in op["actors"])

        wanted = round(len(self._lines) * share) - self._header
        wait_until(lambda: read() >= wanted, f"{wanted} records are read")

    def wait_for_checkpoint(self):
        before = self.metrics()["checkpoints_completed"]
        wait_until(lambda: self.metrics()["checkpoints_completed"] > before, "a checkpoint completes")

    def advance(self, share):
        """Returns with a checkpoint near this share of the input, and more records under way."""
        self.feed(share + 0.2)
        self.wait_for_records(share)
        self.wait_for_checkpoint()

    @contextmanager
    def fault(self, *, leaves):
        """After its body, waits until the job works again on that many nodes."""
        began = time.monotonic()
        yield
        wait_for_nodes(self.coordinator, leaves)
        self.wait_for_checkpoint()
        self.recoveries.append(time.monotonic() - began)

    def control(self, command, *args):
        return run_to_end([*self.beside_coordinator, self.weir, command, self.coordinator.address, *args])

    def wait_for_clean_exits(self):
        for node in self.coordinator, *self.workers:
            assert node.wait() == 0, node.stderr
        self.workers = []

    def finish(self):
        self.feed(1)
        self.wait_for_records(1)
        self.control("stop", "--drain")
        self.wait_for_clean_exits()


def undisturbed(cluster):
    cluster.flags.remove("--follow")
    cluster.feed(1)
    cluster.start_worker()
    cluster.start_coordinator()
    cluster.start_worker()
    cluster.wait_for_clean_exits()
    assert node_counts(cluster.coordinator)[0] == 3


def worker_killed(cluster):
    cluster.feed(0.1)
    cluster.start_all()
    cluster.advance(0.3)
    with cluster.fault(leaves=2):
        cluster.workers.pop().kill()
    assert "was lost" in cluster.coordinator.stderr
    assert cluster.metrics()["restarts"] >= 1
    cluster.finish()


def coordinator_restarted(cluster):
    cluster.feed(0.1)
    cluster.start_all()
    cluster.advance(0.3)
    with cluster.fault(leaves=3):
        cluster.coordinator.kill()
        cluster.start_coordinator()
    assert "resuming from checkpoint" in cluster.coordinator.stderr
    cluster.finish()


def worker_frozen(cluster):
    cluster.feed(0.1)
    cluster.start_all()
    cluster.advance(0.2)
    with cluster.fault(leaves=2):
        cluster.workers[0].popen.send_signal(signal.SIGSTOP)
    # It wakes with the old epoch's records and drafts, after the others have committed past them.
    cluster.advance(0.5)
    cluster.workers[0].popen.send_signal(signal.SIGCONT)
    wait_for_nodes(cluster.coordinator, 3)
    cluster.finish()


def node_joins(cluster):
    cluster.feed(0.1)
    cluster.start_all(nodes=2)
    cluster.advance(0.3)
    with cluster.fault(leaves=3):
        cluster.start_worker()
    job = cluster.metrics()
    assert len({actor["node"] for op in job["operators"] for actor in op["actors"]}) == 3 or "--key" not in cluster.job
    cluster.finish()


LOOPBACK_SCENARIOS = [undisturbed, worker_killed, coordinator_restarted, worker_frozen, node_joins]


def standby_takes_over(cluster):
    """Needs etcd at ETCD."""
    standby_address = free_address()
    cluster.feed(0.1)
    cluster.start_coordinator("--etcd", ETCD)
    for _ in range(2):
        cluster.start_worker("--join", standby_address)
    wait_for_nodes(cluster.coordinator, 3)
    standby = cluster.node("--coordinator", standby_address, "--nodes", 3, "--etcd", ETCD)
    cluster.advance(0.3)
    assert node_counts(standby) == []
    with cluster.fault(leaves=3):
        cluster.coordinator.kill()
        cluster.coordinator = standby
    assert "resuming from checkpoint" in standby.stderr
    cluster.finish()


class Network:
    """Three hosts and an S3 server on a bridge. All are in namespaces of their own, with no way out."""

    HUB = "10.77.0.100"
    HOSTS = ("10.77.0.1", "10.77.0.2", "10.77.0.3")
    ENVIRONMENT = {
        "AWS_ENDPOINT_URL": f"http://{HUB}:{9000 + PORT_OFFSET}",
        "AWS_ACCESS_KEY_ID": "weir",
        "AWS_SECRET_ACCESS_KEY": "weir-secret",
        "AWS_REGION": "us-east-1",
        "no_proxy": "*",
    }

    def __init__(self):
        self.names = {host: f"weir-{os.getpid()}-{host}" for host in (self.HUB, *self.HOSTS)}

    def inside(self, host):
        return ["/usr/sbin/ip", "netns", "exec", self.names[host]]

    def _ip(self, host, command):
        run_to_end(["/usr/sbin/ip", "-n", self.names[host], *command.split()])

    def connect(self):
        for host, name in self.names.items():
            run_to_end(["/usr/sbin/ip", "netns", "add", name])
            self._ip(host, "link set lo up")
        self._ip(self.HUB, "link add name lan type bridge")
        for number, host in enumerate(self.HOSTS):
            self._ip(self.HUB, f"link add name port{number} type veth peer name lan netns {self.names[host]}")
            self._ip(self.HUB, f"link set port{number} master lan up")
        for host in self.names:
            self._ip(host, f"address add {host}/24 dev lan")
            self._ip(host, "link set lan up")

    def remove(self):
        for name in self.names.values():
            subprocess.run(["/usr/sbin/ip", "netns", "delete", name], check=False)

    def cut(self, host, others):
        """Drops packets silently, both ways. S3 stays in reach, so that only its epoch stops a stale node."""
        peers = ", ".join(others)
        rules = f"""table ip cut {{
            chain incoming {{ type filter hook input priority 0; ip saddr {{ {peers} }} drop; }}
        }}"""
        for target, text in [(host, rules), *((other, rules.replace(peers, host)) for other in others)]:
            subprocess.run([*self.inside(target), "/usr/sbin/nft", "-f", "-"], input=text, text=True, check=True)

    def heal(self):
        for host in self.HOSTS:
            run_to_end([*self.inside(host), "/usr/sbin/nft", "flush", "ruleset"])


@contextmanager
def service(name, folder, inside=(), **variables):
    environment = {**os.environ, "WEIR_SERVICES_DIR": str(folder), "WEIR_PORT_OFFSET": str(PORT_OFFSET), **variables}
    try:
        subprocess.run([*inside, ROOT / "scripts/services", "start", name], env=environment, check=True)
        yield
    finally:
        subprocess.run([*inside, ROOT / "scripts/services", "stop", name], env=environment, check=True)


@contextmanager
def network_with_s3(folder):
    network = Network()
    try:
        network.connect()
        with service("s3", folder, network.inside(network.HUB), WEIR_SERVICES_HOST=network.HUB):
            yield network
    finally:
        network.remove()


def certificates(folder, *nodes):
    """Each node's TLS flags."""
    run_to_end([ROOT / "scripts/certificates", folder, *nodes])
    return [
        (f"--tls-cert={folder}/{node}.pem", f"--tls-key={folder}/{node}.key", f"--tls-ca={folder}/ca.pem")
        for node in nodes
    ]


def partitioned(cluster):
    """Cuts off a worker and later the coordinator, under TLS. Needs root, and the S3 server installed."""
    with network_with_s3(cluster.folder / "s3") as network:
        first, second, third = network.HOSTS
        tls = certificates(cluster.folder / "tls", *network.HOSTS)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        environment |= network.ENVIRONMENT
        cluster.address, cluster.checkpoints = f"{first}:7400", "s3://weir/partitioned"
        cluster.beside_coordinator = network.inside(first)
        cluster.feed(0.1)
        cluster.start_coordinator(*tls[0], env=environment)
        cluster.start_worker(*tls[1], inside=network.inside(second), env=environment)
        cluster.start_worker(*tls[2], inside=network.inside(third), env=environment)
        wait_for_nodes(cluster.coordinator, 3)
        for share, host, others, left in (0.1, third, [first, second], 2), (0.5, first, [second, third], 1):
            cluster.advance(share)
            with cluster.fault(leaves=left):
                network.cut(host, others)
            cluster.advance(share + 0.2)
            network.heal()
            wait_for_nodes(cluster.coordinator, 3)
        cluster.finish()

"""Nodes with a standby coordinator in etcd, and across a partition with their checkpoints in S3."""

import json
import os
import shutil
import socket
from base64 import b64encode

import pytest
from e2e import kills
from e2e.cluster import Cluster, free_address, generated_input, generated_query, partitioned, standby_takes_over
from e2e.observing import HTTP, answer_of, metrics, wait_for_finding
from support import BIN, call, run, wait_until


def needs(present, reason):
    return pytest.mark.skipif(not present and "CI" not in os.environ, reason=reason)


def differences_after(scenario, start, folder):
    cluster = Cluster(start, BIN / "weir", folder, "in.csv", generated_input(), generated_query("sliding:10s/2s"))
    scenario(cluster)
    expected = kills.undisturbed(cluster.job, folder / "alone")
    assert expected["output"] and expected["late-output"]
    return kills.differences(expected, folder)


def test_a_standby_takes_over_from_a_coordinator_that_is_gone_for_good(servers, start, tmp_path):
    servers.start("etcd")
    assert differences_after(standby_takes_over, start, tmp_path) == []


@needs(os.geteuid() == 0, "making network namespaces needs root")
@needs(shutil.which("micromamba"), "the S3 server is installed by micromamba")
def test_a_partition_and_its_healing_change_nothing_that_is_committed(servers, start, tmp_path):
    # The first start installs the server, which cannot be done from inside the namespaces.
    servers.start("s3")
    assert differences_after(partitioned, start, tmp_path) == []


def test_etcd_without_its_json_gateway_is_not_said_to_be_down(start, tmp_path):
    client, peer = free_address(), free_address()
    urls = [f"--{name}-urls=http://{client}" for name in ("listen-client", "advertise-client")]
    start(
        shutil.which("etcd"),
        "--data-dir",
        tmp_path / "etcd",
        "--enable-grpc-gateway=false",
        *urls,
        f"--listen-peer-urls=http://{peer}",
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(client.split(":")[1]))) == 0

    wait_until(listens, "etcd listens")
    job = "window", "--input=-", "--time=t", "--window=tumbling:1s", "--checkpoint-dir", tmp_path / "checkpoints"
    assert "--enable-grpc-gateway=true" in run("weir", *job, "--coordinator", free_address(), "--etcd", client).stderr


@pytest.fixture
def etcd_members(start, tmp_path):
    """Three, by address. The user weir has the password "open sesame"."""
    clients, peers = ([free_address() for _ in range(3)] for _ in range(2))
    all_peers = ",".join(f"m{n}=http://{peer}" for n, peer in enumerate(peers))
    members = {}
    for n, (client, peer) in enumerate(zip(clients, peers, strict=True)):
        urls = [f"--{name}-urls=http://{client}" for name in ("listen-client", "advertise-client")]
        urls += [f"--{name}-urls=http://{peer}" for name in ("listen-peer", "initial-advertise-peer")]
        own = f"--name=m{n}", f"--data-dir={tmp_path}/m{n}", "--bcrypt-cost=4"
        members[client] = start(shutil.which("etcd"), *own, *urls, f"--initial-cluster={all_peers}")
    wait_until(lambda: all("true" in answer_of(client, "/health")[1] for client in clients), "etcd is up")
    for user, password in ("root", "root"), ("weir", "open sesame"):
        ask_etcd(clients[0], "auth/user/add", name=user, password=password)
        ask_etcd(clients[0], "auth/role/add", name=user)
        ask_etcd(clients[0], "auth/user/grant", user=user, role=user)
    keys = {"key": b64encode(b"/weir/").decode(), "range_end": b64encode(b"/weir0").decode()}
    ask_etcd(clients[0], "auth/role/grant", name="weir", perm={"permType": "READWRITE", **keys})
    statuses = {client: ask_etcd(client, "maintenance/status") for client in clients}
    ask_etcd(clients[0], "auth/enable")
    # Its own leader comes last, so that losing the first does not depend on how fast etcd elects another.
    clients.sort(key=lambda client: statuses[client]["leader"] == statuses[client]["header"]["member_id"])
    return {client: members[client] for client in clients}


def ask_etcd(address, route, **request):
    return json.loads(call("curl", "-sSf", "--noproxy", "*", "-d", json.dumps(request), f"http://{address}/v3/{route}"))


def test_a_coordinator_logs_in_and_outlives_a_member_of_etcd(etcd_members, start, tmp_path, monkeypatch):
    flags = "--etcd", ",".join([free_address(), *etcd_members]), "--checkpoint-dir", tmp_path / "saved"
    job = "weir", "window", "--input=-", "--time=t", "--window=tumbling:1s", *flags, *HTTP
    assert "Pass --etcd-user" in run(*job, "--coordinator", free_address()).stderr
    monkeypatch.setenv("WEIR_ETCD_PASSWORD", "a guess")
    refused = run(*job, "--coordinator", free_address(), "--etcd-user=weir").stderr
    assert "refuses the login" in refused and "a guess" not in refused

    monkeypatch.setenv("WEIR_ETCD_PASSWORD", "open sesame")
    leader = start(*job, "--coordinator", free_address(), "--etcd-user=weir")
    wait_until(lambda: answer_of(leader.address, "/readyz")[0] == 200, "it leads")
    standby = start(*job, "--coordinator", free_address(), "--etcd-user=weir")
    wait_for_finding(standby, "standing_by")
    next(iter(etcd_members.values())).kill()
    lost_at = metrics(leader)["uptime_seconds"]
    wait_until(lambda: metrics(leader)["uptime_seconds"] > lost_at + 5, "its lease would have run out")
    assert [answer_of(node.address, "/readyz")[0] for node in (leader, standby)] == [200, 503]
    leader.kill()
    wait_until(lambda: answer_of(standby.address, "/readyz")[0] == 200, "the standby takes over")

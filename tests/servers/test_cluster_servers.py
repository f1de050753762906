"""Nodes with a standby coordinator in etcd, and across a partition with their checkpoints in S3."""

import os
import shutil
import socket

import pytest
from e2e import kills
from e2e.cluster import Cluster, free_address, generated_input, generated_query, partitioned, standby_takes_over
from support import BIN, run, wait_until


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

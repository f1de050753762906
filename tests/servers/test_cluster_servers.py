"""Nodes with a standby coordinator in etcd, and across a partition with their checkpoints in S3."""

import os
import shutil

import pytest
from e2e import kills
from e2e.cluster import Cluster, generated_input, generated_query, partitioned, standby_takes_over
from support import BIN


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

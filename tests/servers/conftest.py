"""Tests that need real servers. Each server is started on first use, with data and ports of this run's own."""

import os
import shutil
import subprocess
import tempfile

import pytest
from bucket import Bucket
from kafka_broker import Broker
from support import ROOT


class Servers:
    # Below the ports that the kernel hands to clients, and clear of servers that run at the usual ones.
    port_offset = int(os.environ.get("WEIR_PORT_OFFSET", "20000"))

    def __init__(self):
        # Not under pytest's folder, which the servers' own users may not enter.
        self.folder = tempfile.mkdtemp(prefix="weir-servers-")
        os.chmod(self.folder, 0o755)
        self.running = set()

    def _call(self, action, name):
        environment = {**os.environ, "WEIR_SERVICES_DIR": self.folder, "WEIR_PORT_OFFSET": str(self.port_offset)}
        subprocess.run([ROOT / "scripts/services", action, name], env=environment, check=True)

    def start(self, name):
        """Does nothing if it runs. After a stop, its data is still there."""
        if name not in self.running:
            self.running.add(name)
            self._call("start", name)

    def stop(self, name):
        self._call("stop", name)
        self.running.discard(name)

    def close(self):
        for name in list(self.running):
            self.stop(name)
        shutil.rmtree(self.folder)


@pytest.fixture(scope="session")
def servers():
    started = Servers()
    yield started
    started.close()


@pytest.fixture
def bucket(servers, monkeypatch):
    if not shutil.which("micromamba") and not os.environ.get("CI"):
        pytest.skip("MinIO is installed with micromamba")
    servers.start("s3")
    address = f"{os.environ.get('WEIR_SERVICES_HOST', '127.0.0.1')}:{9000 + servers.port_offset}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "weir")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "weir-secret")
    return Bucket(address)


@pytest.fixture
def kafka(servers):
    servers.start("kafka")
    return Broker(servers.port_offset)

"""Tests that need real servers. Each server is started on first use, with data and ports of this run's own."""

import os
import shutil
import subprocess
import tempfile

import pytest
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

"""The TCP source and sink, against a server that the test plays itself."""

import json
import socket
import struct
from contextlib import suppress

import pytest
from support import PATIENCE_SECONDS, committed, rows, run, wait_until

HTTP = "--http=127.0.0.1:0"


class Server:
    def __init__(self):
        # It keeps the port while nothing listens.
        self._holder = self._bound(0)
        self.port = self._holder.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.listen()

    @staticmethod
    def _bound(port):
        bound = socket.socket()
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        bound.settimeout(PATIENCE_SECONDS)
        bound.bind(("127.0.0.1", port))
        return bound

    def listen(self):
        self._listener = self._bound(self.port)
        self._listener.listen()

    def refuse(self):
        self._listener.close()

    def accept(self):
        connection = self._listener.accept()[0]
        connection.settimeout(PATIENCE_SECONDS)
        return connection

    def close(self):
        self._listener.close()
        self._holder.close()


@pytest.fixture
def server():
    made = Server()
    yield made
    made.close()


def events(ids, name="n"):
    return "".join(json.dumps({"id": i, "name": name, "time": i}) + "\n" for i in ids)


def ids(text):
    return sorted(row["id"] for row in rows(text))


def wait_for_why(job, words):
    wait_until(lambda: words in run("weir", "why", job.address).stdout, f"weir why says {words}")


@pytest.mark.sanitized
def test_the_source_reads_to_the_close_and_sets_bad_lines_aside(server, start, tmp_path):
    job = start("connector_job", "--from", server.address, "--bad", tmp_path)
    text = events(range(20_000)) + "\r\nnot json\r\n" + events([20_000]).strip()
    with server.accept() as connection:
        connection.sendall(text.encode())
    assert job.wait() == 0, job.stderr
    assert ids(job.stdout) == list(range(20_001))
    [bad] = map(json.loads, committed(tmp_path))
    assert (bad["where"], bad["text"]) == (f"{server.address}, line 20002", "not json")


def test_strings_are_the_lines_themselves_and_come_at_once(server, start):
    job = start("connector_job", "--from", server.address, "--plain", "--parallelism=1")
    with server.accept() as connection:
        connection.sendall(b'say "a"\r\n\nha')
        wait_until(lambda: job.stdout.count("\n") == 2, "the whole lines are printed")
        connection.sendall(b"lf\n")
    assert job.wait() == 0, job.stderr
    assert list(map(json.loads, job.stdout.splitlines())) == ['say "a"', "", "half"]


def test_a_line_without_end_fails_the_job(server, start):
    job = start("connector_job", "--from", server.address)
    with server.accept() as connection, suppress(ConnectionError):
        connection.sendall(b"x" * (17 << 20))
    assert job.wait() == 1
    assert "longer than 16 MiB" in job.stderr


@pytest.mark.parametrize("reset", [False, True])
def test_the_source_waits_for_a_server_that_went_away(server, start, tmp_path, reset):
    job = start("connector_job", "--from", server.address, "--bad", tmp_path, HTTP, *([] if reset else ["--follow"]))
    with server.accept() as connection:
        connection.sendall((events([1]) + '{"id": 2').encode())
        wait_until(lambda: job.stdout, "the first line is printed")
        server.refuse()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
    wait_for_why(job, f"is waiting for {server.address}")
    server.listen()
    with server.accept() as connection:
        connection.sendall(events([3]).encode())
        wait_until(lambda: job.stdout.count("\n") == 2, "the next line is printed")
        assert run("weir", "stop", job.address).returncode == 0
        assert job.wait() == 0, job.stderr
    assert ids(job.stdout) == [1, 3]
    assert [json.loads(line)["text"] for line in committed(tmp_path)] == ['{"id": 2']
    assert ("may be lost" in job.stderr) == reset


def test_a_server_that_does_not_read_holds_the_sink_back(server, start, tmp_path):
    (tmp_path / "in.jsonl").write_text(events(range(20_000), "x" * 1000))
    address = server.address + "?timeout=200ms"
    job = start("connector_job", "--from", tmp_path / "in.jsonl", "--to", address, "--parallelism=1", HTTP)
    with server.accept() as connection, connection.makefile() as received:
        wait_for_why(job, "the server is not reading")
        assert [json.loads(line)["id"] for line in received] == list(range(20_000))
    assert job.wait() == 0, job.stderr


@pytest.mark.sanitized
def test_the_sink_sends_again_what_it_wrote_to_a_closed_connection(server, start):
    job = start("connector_job", "--from=-", "--to", server.address, "--parallelism=1", HTTP)
    job.feed(events([1]))
    with server.accept() as connection, connection.makefile() as received:
        assert ids(received.readline()) == [1]
        server.refuse()
    job.feed(events([2, 3]))
    job.popen.stdin.close()
    wait_for_why(job, f"is waiting for {server.address}")
    server.listen()
    with server.accept() as connection, connection.makefile() as received:
        assert ids(received.read()) in ([2, 3], [1, 2, 3])
    assert job.wait() == 0, job.stderr


def test_a_wrong_address_is_an_error(server):
    server.refuse()
    for side in (["--from"], ["--from=-", "--to"]):
        done = run("connector_job", *side, server.address)
        assert done.returncode == 1
        assert f"{server.address}: Connection refused" in done.stderr
        assert run("connector_job", *side, "tcp://127.0.0.1").returncode == 2

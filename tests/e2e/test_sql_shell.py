"""The shell of `weir sql`, on a real terminal."""

import fcntl
import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest
from sql_scripts import table
from support import BIN, PATIENCE_SECONDS, wait_until

PROMPT = "weir> "


class Shell:
    def __init__(self, home):
        self._terminal, own = pty.openpty()
        os.set_blocking(self._terminal, False)
        self.process = subprocess.Popen(
            [BIN / "weir", "sql"],
            stdin=own,
            stdout=own,
            stderr=own,
            env=os.environ | {"HOME": str(home), "TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(own)
        self._unread = ""
        self.await_prompt()

    def read_until(self, text):
        """Returns all that it has shown up to that."""

        def shown():
            with suppress(BlockingIOError):
                self._unread += os.read(self._terminal, 1 << 16).decode()
            return text in self._unread

        wait_until(shown, f"the shell shows {text!r}")
        before, self._unread = self._unread.split(text, 1)
        return before + text

    def await_prompt(self, prompt=PROMPT):
        shown = self.read_until(prompt)
        wait_until(lambda: not termios.tcgetattr(self._terminal)[3] & termios.ICANON, "the editor reads keys")
        return shown

    def type(self, keys):
        os.write(self._terminal, keys.encode())

    def ask(self, keys):
        self.type(keys + "\n")
        return self.await_prompt()

    def close(self):
        self.process.kill()
        self.process.wait(PATIENCE_SECONDS)
        os.close(self._terminal)


@pytest.fixture
def open_shell(tmp_path):
    shells = []
    yield lambda: shells.append(Shell(tmp_path)) or shells[-1]
    for shell in shells:
        shell.close()


def test_a_statement_may_span_lines_and_a_mistake_does_not_end_the_shell(open_shell):
    shell = open_shell()
    assert "there is no table" in shell.ask("SELECT * FROM absent;")
    shell.type("SELECT CHAR_LENGTH(';\n")
    shell.await_prompt("-> ")
    assert "length\r\n------\r\n     2\r\n" in shell.ask("') AS length;")
    shell.type("\x04")
    assert shell.process.wait(PATIENCE_SECONDS) == 0


def test_tab_completes_and_the_history_outlasts_the_shell_without_passwords(open_shell, tmp_path):
    shell = open_shell()
    shell.ask("CREATE VIEW temperatures AS SELECT 6 * 7 AS answer;")
    assert "42" in shell.ask("SELECT * FROM temper\t;")
    shell.ask("SELECT 11 * 11;")
    shell.ask(table("t", "n INT", "jdbc", password="hidden").strip())
    assert "hidden" not in (tmp_path / ".weir_history").read_text()
    assert "121" in open_shell().ask("\x10")


def test_an_updating_result_is_redrawn_and_ctrl_c_ends_only_the_query(open_shell):
    shell = open_shell()
    shell.ask(table("t", "n INT", "datagen", rows_per_second=100).strip())
    shell.type("SELECT COUNT(*) AS so_far FROM t;\n")
    shell.read_until("1 rows")
    assert "\x1b[4F" in shell.read_until("1 rows")
    shell.type("\x03")
    assert "stopped" in shell.await_prompt()
    assert "42" in shell.ask("SELECT 6 * 7;")

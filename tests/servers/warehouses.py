"""The test's own views of ClickHouse and Doris, with the methods that stores.py's checks call."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from urllib.parse import urlsplit

from stand_ins import StandIn
from stores import millis
from support import PATIENCE_SECONDS


class ClickHouse:
    server = "clickhouse"

    def __init__(self, host):
        self.host, self.address = host, f"clickhouse://weir:weir@{host}/default"

    def sql(self, text):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{self.host}/?user=weir&password=weir"
        return opener.open(url, text.encode(), PATIENCE_SECONDS).read().decode()

    def rows(self, query):
        return json.loads(self.sql(query + " FORMAT JSONCompact"))["data"]

    def count(self, table):
        try:
            return int(self.rows(f"SELECT count() FROM {table} FINAL")[0][0])
        except urllib.error.HTTPError:
            return 0

    def names(self, table):
        return [name for (name,) in self.rows(f"SELECT name FROM {table} FINAL ORDER BY id")]


class Chdb(StandIn):
    """A current ClickHouse, which runs in this process, behind the HTTP interface that it lacks."""

    def __init__(self, folder):
        from chdb.session import Session

        super().__init__()
        self.session, self.input, self.tokens = Session(str(folder / "chdb")), folder / "rows.bin", []
        self.answers_to_lose = 0

    def answer(self, request):
        statement = request.query.get("query", "")
        if statement:
            self.input.write_bytes(request.body)
            self.tokens.append(request.query["insert_deduplication_token"])
            source = f"FROM INFILE '{self.input}' SETTINGS insert_deduplication_token = '{self.tokens[-1]}' FORMAT"
            statement, format = statement.replace("FORMAT", source), "CSV"
        else:
            statement, format = re.fullmatch(r"(?s)(.*?)(?: FORMAT (\w+))?", request.body.decode()).groups("CSV")
        try:
            result = self.session.query(statement, format).bytes().decode(errors="replace")
        except RuntimeError as error:
            return 500, str(error)
        self.answers_to_lose -= "query" in request.query
        return None if "query" in request.query and self.answers_to_lose >= 0 else (200, result)

    def __exit__(self, *_):
        super().__exit__()
        self.session.close()


class Doris:
    server = "doris"

    def sessions(self, table):
        found = self.rows(table, "key", "window_start", "window_end", "value")
        return sorted((key, millis(start), millis(end), int(value)) for key, start, end, value in found)

    def count(self, table):
        return len(self.rows(table, "id"))

    def names(self, table):
        return [name for _, name in sorted((int(id), name) for id, name in self.rows(table, "id", "name"))]


class StandInDoris(Doris):
    def __init__(self, frontend):
        self.frontend, self.tables = frontend, frontend.backend.tables
        self.address = f"doris://weir:weir@{frontend.host}/weir"

    def create(self, table, columns, key=()):
        self.tables[table] = {"columns": list(columns), "key": key, "rows": {}}

    def rows(self, table, *columns):
        places = [self.tables[table]["columns"].index(name) for name in columns]
        return [[row[place] for place in places] for row in list(self.tables[table]["rows"].values())]


class RealDoris(Doris):
    """At doris://USER:PASSWORD@HOST:8030/DATABASE, with its MySQL port 1000 higher. Its tables are overwritten."""

    def __init__(self, address):
        self.address, url = address, urlsplit(address)
        login = f"-h{url.hostname}", f"-P{url.port + 1000}", f"-u{url.username}", f"--password={url.password or ''}"
        self._client = ["mariadb", "--no-defaults", "-BN", *login, url.path[1:]]

    def sql(self, text):
        done = subprocess.run(
            self._client, input=text, capture_output=True, text=True, check=True, timeout=PATIENCE_SECONDS
        )
        return [line.split("\t") for line in done.stdout.splitlines()]

    def create(self, table, columns, key=()):
        listed = ", ".join(f"`{name}` {type}" for name, type in columns.items())
        first = ", ".join(f"`{name}`" for name in key or list(columns)[:1])
        self.sql(
            f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({listed}) "
            f"{'UNIQUE' if key else 'DUPLICATE'} KEY ({first}) "
            f"DISTRIBUTED BY HASH ({first}) BUCKETS 1 PROPERTIES ('replication_num' = '1')"
        )

    def rows(self, table, *columns):
        return self.sql(f"SELECT {', '.join(f'`{name}`' for name in columns)} FROM {table}")

"""`weir sql` with tables in Kafka, PostgreSQL, MariaDB, SQLite and Redis."""

import json
import time
from collections import Counter
from random import Random

import pytest
from e2e.kills import random_flags, records_checkpointed
from e2e.observing import HTTP, wait_for_records
from e2e.sql_scripts import refusal, sql, table, values
from stores import AWKWARD, SEED, T0, Database, Redis
from support import BIN, run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")


def open_database(servers, name, folder):
    if name != "sqlite":
        servers.start(name)
    return Database(name, servers.port_offset, folder)


@pytest.fixture(params=["postgres", "mariadb", "sqlite"])
def database(request, servers, tmp_path):
    return open_database(servers, request.param, tmp_path)


def jdbc(name, columns, database, **options):
    login = {} if database.server == "sqlite" else {"username": "weir", "password": "weir"}
    return table(
        name,
        columns,
        "jdbc",
        url="jdbc:" + database.address.replace("weir:weir@", ""),
        table_name=name,
        **login,
        **options,
    )


def topic_table(name, columns, kafka, topic, connector="kafka", **options):
    return table(name, columns, connector, topic=topic, properties__bootstrap__servers=kafka.server, **options)


def upserted(kafka, topic):
    """What a compacted topic would hold."""
    latest = {message.key(): message.value() for message in kafka.read(topic)}
    return sorted(tuple(json.loads(value).values()) for value in latest.values() if value is not None)


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def test_orders_are_looked_up_and_totalled_through_kills_a_rescale_and_a_new_statement(servers, kafka, start, tmp_path):
    random, count = Random(SEED), 6000
    postgres, mariadb = (open_database(servers, name, tmp_path) for name in ("postgres", "mariadb"))
    postgres.sql(
        "CREATE TABLE products (id INT PRIMARY KEY, category TEXT); INSERT INTO products "
        "SELECT i, 'c' || i % 7 FROM generate_series(0, 89) i"
    )
    mariadb.sql(
        "CREATE TABLE totals (minute_of_day INT, category VARBINARY(20), total BIGINT, "
        "PRIMARY KEY (minute_of_day, category))"
    )
    orders = [
        {"product": random.randrange(100), "amount": random.randrange(500), "ms": T0 + 100 * i - random.randrange(2000)}
        for i in range(count)
    ]
    source, results, added = kafka.topic(3), kafka.topic(2), kafka.topic()

    def send(some):
        for partition in range(3):
            kafka.send(source, some[partition::3], partition)

    def script(gained="", **options):
        columns = (
            "product INT, amount INT, ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), now AS PROCTIME(), "
            "WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"
        )
        totals = "minute_of_day INT, category STRING, total BIGINT, PRIMARY KEY (minute_of_day, category) NOT ENFORCED"
        in_json = {"key__format": "json", "value__format": "json"}
        tables = [
            topic_table(
                "orders", columns, kafka, source, format="json", scan__startup__mode="earliest-offset", **options
            ),
            jdbc(
                "products",
                "id INT, category STRING",
                postgres,
                lookup__cache="PARTIAL",
                lookup__partial_cache__max_rows=20,
            ),
            jdbc("totals", totals, mariadb),
            topic_table("results", totals, kafka, results, "upsert-kafka", **in_json),
            topic_table("counts", "k INT PRIMARY KEY NOT ENFORCED, n BIGINT", kafka, added, "upsert-kafka", **in_json),
        ]
        return f"""{"".join(tables)}
            CREATE VIEW named AS SELECT o.ts, o.amount, COALESCE(p.category, 'none') AS category
              FROM orders o LEFT JOIN products FOR SYSTEM_TIME AS OF o.now AS p ON p.id = o.product;
            CREATE VIEW windows AS
              SELECT CAST(HOUR(window_start) * 60 + MINUTE(window_start) AS INT), category, SUM(amount)
              FROM TABLE(TUMBLE(TABLE named, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
              GROUP BY window_start, window_end, category;
            {gained}
            INSERT INTO results SELECT * FROM windows;
            INSERT INTO totals SELECT * FROM windows;"""

    def kill_ten_times(job, folder, first):
        for position in sorted(random.randrange(first, first + count // 2) for _ in range(10)):
            process = start("weir", "sql", *job, f"--checkpoint-dir={folder}", *random_flags([], random), "--rate=2000")
            wait_until(
                lambda p=process, n=position: (
                    p.popen.poll() is not None or records_checkpointed(BIN / "weir", folder) > n
                ),
                "it is further on",
            )
            time.sleep(random.uniform(0, 0.08))
            assert process.kill() == -9, process.stderr

    send(orders[: count // 2])
    kill_ten_times([script()], "before", 0)
    job = start("weir", "sql", script(), "--checkpoint-dir=before", "--parallelism=2", *HTTP)
    wait_for_records(job, "orders", count // 2)
    saved = run("weir", "savepoint", job.address, "savepoints", "--stop")
    assert saved.returncode == 0 and job.wait() == 0, saved.stderr + job.stderr

    send(orders[count // 2 :])
    gained, restore = "INSERT INTO counts SELECT 1, COUNT(*) FROM orders;", ["--restore", saved.stdout.strip()]
    kill_ten_times([script(gained), *restore], "after", count // 2)
    sql(script(gained, scan__bounded__mode="latest-offset"), *restore, "--checkpoint-dir=after", "--parallelism=5")

    totals = Counter()
    for order in orders:
        totals[order["ms"] // 60_000 % 1440, f"c{order['product'] % 7}" if order["product"] < 90 else "none"] += order[
            "amount"
        ]
    expected = sorted((*key, total) for key, total in totals.items())
    assert upserted(kafka, results) == expected
    assert (
        sorted((int(minute), category, int(total)) for minute, category, total in mariadb.sql("SELECT * FROM totals"))
        == expected
    )
    assert upserted(kafka, added) == [(1, count // 2)]


@pytest.mark.sanitized
def test_a_topics_keys_metadata_and_bad_messages(kafka):
    topic = kafka.topic()
    columns = (
        "k_id INT, name STRING, `at` TIMESTAMP_LTZ(3) METADATA "
        "FROM 'timestamp', headers MAP<STRING, BYTES> METADATA, `offset` BIGINT METADATA VIRTUAL"
    )
    options = {
        "key__format": "json",
        "key__fields": "k_id",
        "key__fields_prefix": "k_",
        "value__format": "json",
        "value__fields_include": "EXCEPT_KEY",
    }
    ddl = topic_table(
        "t",
        columns,
        kafka,
        topic,
        scan__startup__mode="earliest-offset",
        scan__bounded__mode="latest-offset",
        **options,
    )
    sql(ddl + f"INSERT INTO t VALUES (7, 'ada', TO_TIMESTAMP_LTZ({T0}, 3), MAP['h', x'41'])")
    [message] = kafka.read(topic)
    assert (message.key(), message.value(), message.timestamp()[1], message.headers()) == (
        b'{"id":7}',
        b'{"name":"ada"}',
        T0,
        [("h", b"A")],
    )
    kafka.send(topic, ["not json"])
    assert "offset 1: this is no JSON" in refusal(ddl + "SELECT * FROM t", status=1)
    assert values(ddl + "SELECT * FROM t", "--bad-output=bad") == [
        (7, "ada", "2023-11-14 22:13:20.000Z", {"h": "QQ=="}, 0)
    ]
    assert values("SELECT name FROM t", f"--table=t={kafka.url(topic)}", "--until-end", "--bad-output=bad") == [
        ("ada",)
    ]


def test_a_group_is_moved_only_by_checkpoints_and_a_new_one_may_start_at_the_end(kafka):
    topic = kafka.topic()
    kafka.send(topic, ["1", "2"])
    options = {"format": "csv", "properties__group__id": topic, "scan__bounded__mode": "latest-offset"}
    read = topic_table("t", "n INT", kafka, topic, **options) + "SELECT * FROM t;"
    assert values(read + "SELECT * FROM t") == [(1,), (2,)] * 2
    at_end = topic_table("t", "n INT", kafka, topic, properties__auto__offset__reset="latest", **options)
    assert values(at_end + "SELECT * FROM t") == []
    assert values(read, "--checkpoint-dir=state") == [(1,), (2,)]
    kafka.send(topic, ["3"])
    assert values(at_end + "SELECT * FROM t") == [(3,)]


def test_upsert_kafka_reads_what_it_wrote_and_a_filtered_row_is_a_tombstone(kafka):
    topic = kafka.topic(2)
    ddl = topic_table(
        "t",
        "k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED",
        kafka,
        topic,
        "upsert-kafka",
        key__format="raw",
        value__format="json",
        scan__bounded__mode="latest-offset",
    )
    rows = "(VALUES ('a'), ('b'), ('a'), ('b'), ('b'), ('c')) AS v (k)"
    sql(ddl + f"INSERT INTO t SELECT k, COUNT(*) FROM {rows} GROUP BY k HAVING COUNT(*) < 3", "--batch-size=1")
    assert upserted(kafka, topic) == values(ddl + "SELECT * FROM t") == [("a", 2), ("c", 1)]
    assert values(ddl + "SELECT SUM(n) FROM t") == [(3,)]


@pytest.mark.sanitized
def test_values_go_into_a_database_and_come_back_by_scan_and_by_lookup(database):
    text, stamp = {
        "postgres": ("TEXT", "TIMESTAMP"),
        "mariadb": ("VARBINARY(99)", "DATETIME(3)"),
        "sqlite": ("TEXT", "TEXT"),
    }[database.server]
    database.sql(
        f"CREATE TABLE kept (name {text} PRIMARY KEY, m DECIMAL(9, 2), d DOUBLE PRECISION, p BOOLEAN, "
        f"born DATE, ts {stamp})"
    )
    ddl = jdbc(
        "kept",
        (
            "name STRING, m DECIMAL(9, 2), d DOUBLE, p BOOLEAN, born DATE, ts TIMESTAMP(3), "
            "PRIMARY KEY (name) NOT ENFORCED"
        ),
        database,
    )
    names = "(VALUES " + ", ".join(f"(CAST({quoted(name)} AS STRING))" for name in AWKWARD) + ") AS v (name)"
    script = ddl + (
        "INSERT INTO kept SELECT name, 12.5, 0.1e0 + 0.2e0, TRUE, DATE '2024-02-29', "
        f"TIMESTAMP '2024-03-01 10:00:00.123' FROM {names}; SELECT * FROM kept"
    )
    expected = sorted((name, 12.5, 0.1 + 0.2, True, "2024-02-29", "2024-03-01 10:00:00.123") for name in AWKWARD)
    assert sorted(values(script)) == expected
    looked_up = (
        f"SELECT k.* FROM (SELECT name, PROCTIME() AS now FROM {names}) v "
        "JOIN kept FOR SYSTEM_TIME AS OF v.now AS k ON k.name = v.name AND k.m > 1"
    )
    assert sorted(values(ddl + looked_up)) == expected
    in_place = f"SELECT k.* FROM {names} JOIN kept FOR SYSTEM_TIME AS OF PROCTIME() AS k ON k.name = v.name"
    assert sorted(values(ddl + in_place)) == expected
    users = table("users", "name STRING, now AS PROCTIME()", path="users", format="json")
    in_batch = "SELECT k.* FROM users u JOIN kept FOR SYSTEM_TIME AS OF u.now AS k ON k.name = u.name"
    script = f"SET 'execution.runtime-mode' = 'batch'; {users} INSERT INTO users SELECT * FROM {names}; {in_batch}"
    assert sorted(values(ddl + script)) == expected


def test_a_table_ends_with_the_right_rows_when_its_key_is_not_the_querys(database, tmp_path):
    random = Random(SEED)
    words = [f"w{random.randrange(200)}" for _ in range(3000)]
    (tmp_path / "words.csv").write_text("word\n" + "\n".join(words))
    database.sql("CREATE TABLE leaders (place BIGINT PRIMARY KEY, word TEXT); CREATE TABLE appended (word TEXT)")
    script = jdbc("leaders", "place BIGINT PRIMARY KEY NOT ENFORCED, word STRING", database) + jdbc(
        "appended", "word STRING", database
    )
    script += """INSERT INTO appended SELECT word FROM words;
        INSERT INTO leaders SELECT place, word FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY n DESC, word) AS place
          FROM (SELECT word, COUNT(*) AS n FROM words GROUP BY word)) WHERE place <= 5"""
    sql(script, "--table=words=words.csv", "--parallelism=3", "--batch-size=7")
    best = sorted(Counter(words).items(), key=lambda item: (-item[1], item[0]))[:5]
    assert database.sql("SELECT word FROM leaders ORDER BY place") == [[word] for word, _ in best]
    assert database.count("appended") == len(words)


@pytest.mark.sanitized
def test_redis_is_written_and_looked_up(servers):
    servers.start("redis")
    redis = Redis(6379 + servers.port_offset)
    ddl = table(
        "stock", "item STRING PRIMARY KEY NOT ENFORCED, units INT, tags ARRAY<STRING>", "redis", url=redis.address
    )
    sql(ddl + "INSERT INTO stock VALUES ('a:b', 1, ARRAY['x']), ('a:b', 2, ARRAY['y']), ('c:d', NULL, NULL)")
    assert redis.hashes("stock") == {
        "stock:a%3Ab": {"item": "a:b", "units": "2", "tags": '["y"]'},
        "stock:c%3Ad": {"item": "c:d"},
    }
    wanted = "(SELECT item, PROCTIME() AS now FROM (VALUES ('a:b'), ('c:d'), ('e:f')) AS v (item))"
    found = values(
        ddl + f"SELECT s.* FROM {wanted} w LEFT JOIN stock FOR SYSTEM_TIME AS OF w.now AS s ON s.item = w.item"
    )
    assert found == [("a:b", 2, ["y"]), ("c:d", None, None), (None, None, None)]

"""Avro in topics, against Confluent's own serialiser."""

import io
import json

import fastavro
import pytest
import weir
from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from e2e.sql_scripts import folder_lines, refusal, sql, table, values
from random_tables import RandomTable, by_id
from stand_ins import SchemaRegistry
from stores import SECRET, wait_for_outage
from support import run, wait_until

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.fixture
def registry():
    with SchemaRegistry() as server:
        yield server


def record(name="r", **fields):
    return {"type": "record", "name": name, "fields": [{"name": field, "type": type} for field, type in fields.items()]}


def client_of(registry):
    return SchemaRegistryClient({"url": f"http://{registry.host}", "basic.auth.user.info": "weir:weir"})


BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}


def send(kafka, registry, topic, schema, rows):
    serialise = AvroSerializer(client_of(registry), json.dumps(schema), conf=BY_TOPIC)
    kafka.send(topic, [serialise(row, SerializationContext(topic, MessageField.VALUE)) for row in rows])


def received(kafka, registry, topic, part=MessageField.VALUE):
    deserialise = AvroDeserializer(client_of(registry), conf=BY_TOPIC)
    parts = [message.value() if part == MessageField.VALUE else message.key() for message in kafka.read(topic)]
    return [deserialise(each, SerializationContext(topic, part)) for each in parts]


def topic_table(name, columns, kafka, topic, format, **options):
    place = {"properties__bootstrap__servers": kafka.server, "scan__startup__mode": "earliest-offset"}
    return table(
        name,
        columns,
        "kafka",
        topic=topic,
        format=format,
        **{"scan__bounded__mode": "latest-offset", **place, **options},
    )


def confluent(name, columns, kafka, topic, registry, format="avro-confluent", **options):
    login = {f"{format}.url": f"http://{registry.host}", f"{format}.basic-auth.user-info": "weir:weir"}
    return topic_table(name, columns, kafka, topic, format, **{**login, **options})


@pytest.mark.parametrize("seed", [30, 31])
def test_every_value_comes_from_confluents_serialiser_and_goes_back(seed, kafka, registry):
    given, source, target = RandomTable(seed), kafka.topic(), kafka.topic()
    send(kafka, registry, source, given.avro, given.rows)
    job, read = weir.Job(), []
    job.read(weir.kafka_source(kafka.url(source), until_end=True, schema_registry=registry.url)).for_each(read.append)
    job.run()
    assert by_id(read) == given.rows
    own_schema = {"avro-confluent.schema": json.dumps(given.avro)}
    script = confluent("a", given.columns, kafka, source, registry) + confluent(
        "b", given.columns, kafka, target, registry, **own_schema
    )
    sql(script + "INSERT INTO b SELECT * FROM a")
    assert by_id(received(kafka, registry, target)) == given.rows


def test_a_schema_evolves_in_mid_topic(kafka, registry):
    topic = kafka.topic()
    send(kafka, registry, topic, record(id="int", t="long", gone="string"), [{"id": 1, "t": 5, "gone": "x"}])
    send(
        kafka,
        registry,
        topic,
        record(note=["null", "string"], t="long", id="long"),
        [{"id": 2**40, "t": 6, "note": "y"}],
    )
    send(kafka, registry, topic, record(id="int", t="long", gone="string"), [{"id": 3, "t": 7, "gone": "z"}])
    expected = [(1, None), (2**40, "y"), (3, None)]
    assert values(confluent("a", "id BIGINT, note STRING", kafka, topic, registry) + "TABLE a") == expected
    flags = f"--schema-registry={registry.url}", "--until-end"
    assert values("SELECT id, note FROM t", f"--table=t={kafka.url(topic)}", *flags) == expected
    window = "window", "--input", kafka.url(topic), "--time=t", "--value=id", "--window=tumbling:1h"
    assert json.loads(run("weir", *window, *flags).stdout)["sum"] == 2**40 + 4
    assert "looks like Avro" in run("weir", *window, "--until-end").stderr


def test_a_schema_may_refer_to_others(kafka, registry):
    topic = kafka.topic()
    registry.add("place", record("geo.place", city="string"))
    references = [{"name": "geo.place", "subject": "place", "version": 1}]
    number = registry.add(f"{topic}-value", record(home="geo.place"), references=references)
    kafka.send(topic, [bytes([0, 0, 0, 0, number]) + b"\x08Bonn"])
    token = {"avro-confluent.url": f"http://{registry.host}", "avro-confluent.bearer-auth.token": "token"}
    script = topic_table("a", "home ROW<city STRING>", kafka, topic, "avro-confluent", **token)
    assert values(script + "SELECT home.city FROM a") == [("Bonn",)]


def test_debezium_changes_go_in_and_out(kafka, registry):
    source, target, format = kafka.topic(), kafka.topic(), "debezium-avro-confluent"
    envelope = record(
        before=["null", record("row", id="int", n="int")], after=["null", "row"], op="string", ts_ms="long"
    )
    one, two, other = {"id": 1, "n": 1}, {"id": 1, "n": 2}, {"id": 2, "n": 5}
    changes = [(None, one, "r"), (None, other, "c"), (one, two, "u"), (other, None, "d")]
    send(kafka, registry, source, envelope, [{"before": b, "after": a, "op": op, "ts_ms": 0} for b, a, op in changes])
    kafka.send(source, [None])
    tables = "".join(
        confluent(name, "id INT, n INT", kafka, topic, registry, format)
        for name, topic in (("a", source), ("b", target))
    )
    assert values(tables + "SELECT SUM(n) FROM a") == [(2,)]
    sql(tables + "INSERT INTO b SELECT * FROM a", "--parallelism=1")
    written = [(change["op"], change["after"] or change["before"]) for change in received(kafka, registry, target)]
    assert written == [("c", one), ("c", other), ("d", one), ("c", two), ("d", other)]


def test_keys_and_values_are_registered_under_their_subjects(kafka, registry):
    topic = kafka.topic()
    options = {f"{part}.avro-confluent.url": registry.url for part in ("key", "value")}
    options |= {
        "key.format": "avro-confluent",
        "value.format": "avro-confluent",
        "properties.bootstrap.servers": kafka.server,
    }
    script = table("b", "k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED", "upsert-kafka", topic=topic, **options)
    sql(script + "INSERT INTO b VALUES ('a', 1)")
    assert sorted(registry.subjects) == [f"{topic}-key", f"{topic}-value"]
    assert received(kafka, registry, topic, MessageField.KEY) == [{"k": "a"}]
    assert received(kafka, registry, topic) == [{"k": "a", "n": 1}]


def test_python_and_cpp_write_avro(kafka, registry):
    ours, theirs = kafka.topic(), kafka.topic()
    job, rows = weir.Job(), [{"id": 1, "tags": ["a"]}, {"id": 2, "tags": None}]
    job.read(weir.records(rows)).write(
        weir.kafka_sink(kafka.url(ours), schema_registry=registry.url, columns={"id": int, "tags": list[str]})
    )
    job.run()
    assert received(kafka, registry, ours) == rows
    flags = "--from=-", "--to", kafka.url(theirs), "--schema-registry", registry.url
    assert run("connector_job", *flags, input='{"id": 7, "name": "n", "time": 0}\n').returncode == 0
    [event] = received(kafka, registry, theirs)
    assert (event["id"], event["name"], event["time"].timestamp(), event["amount"]) == (7, "n", 0, None)


def test_plain_avro_has_the_tables_schema(kafka):
    topic = kafka.topic()
    script = topic_table("a", "id BIGINT NOT NULL, r ROW<x INT NOT NULL, y STRING>", kafka, topic, "avro")
    sql(script + "INSERT INTO a VALUES (1, ROW(2, 'b'))")
    schema = record(id="long", r=["null", record("inner", x="int", y=["null", "string"])])
    assert fastavro.schemaless_reader(io.BytesIO(kafka.read(topic)[0].value()), schema) == {
        "id": 1,
        "r": {"x": 2, "y": "b"},
    }
    assert values(script + "SELECT r.y FROM a") == [("b",)]


def test_the_login_an_unknown_id_and_a_refused_schema_each_have_their_message(kafka, registry, tmp_path):
    topic = kafka.topic()
    send(kafka, registry, topic, record(id="long"), [{"id": 1}])
    kafka.send(topic, [b"\0\0\0\0\x63\x02", b"\0\0\0\0\x01", b'{"id": 1}'])
    script = confluent("a", "id BIGINT", kafka, topic, registry)
    message = refusal(script.replace("weir:weir", f"weir:{SECRET}") + "TABLE a", status=1)
    assert f"the schema registry at {registry.host} refused the login" in message and SECRET not in message
    assert "offset 1: the message has the schema id 99, and the schema registry at" in refusal(
        script + "TABLE a", status=1
    )
    assert values(script + "TABLE a", "--bad-output=bad") == [(1,)]
    causes = [json.loads(line)["cause"] for line in folder_lines(tmp_path / "bad")]
    assert len(causes) == 3 and "ends too early" in causes[1] and "does not start with a zero byte" in causes[2]
    frozen = confluent("b", "id BIGINT", kafka, topic, registry, **{"avro-confluent.subject": "frozen"})
    assert "is incompatible" in refusal(frozen + "INSERT INTO b VALUES (1)", status=1)
    with registry.outage():
        assert "Check the address" in refusal(script + "TABLE a", status=1)


def test_an_outage_of_the_registry_is_waited_out(kafka, registry, start):
    topic = kafka.topic()
    send(kafka, registry, topic, record(id="long"), [{"id": 1}])
    job = start(
        "weir",
        "sql",
        confluent("a", "id BIGINT", kafka, topic, registry, scan__bounded__mode="unbounded") + "TABLE a",
        "--http=127.0.0.1:0",
    )
    wait_until(lambda: job.stdout, "the first message is read")
    number = registry.add(f"{topic}-value", record(id="int"))
    with registry.outage():
        kafka.send(topic, [bytes([0, 0, 0, 0, number, 4])])
        wait_for_outage(job)
    wait_until(lambda: job.stdout == '{"id":1}\n{"id":2}\n', "the second is read")

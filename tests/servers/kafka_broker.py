"""The test's own view of the broker, through Debian's Python client."""

import json
import os
import uuid
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic
from support import PATIENCE_SECONDS, call, wait_until


class Broker:
    def __init__(self, port_offset):
        self.server = f"127.0.0.1:{9092 + port_offset}"
        self.sasl_server = f"127.0.0.1:{9094 + port_offset}"
        self.settings = {"bootstrap.servers": self.server, "log_level": 0}

    def url(self, topic):
        return f"kafka://{self.server}/{topic}"

    def partitions(self, topic):
        """How many partitions have a leader."""
        found = AdminClient(self.settings).list_topics(timeout=PATIENCE_SECONDS).topics.get(topic)
        return sum(partition.leader >= 0 for partition in found.partitions.values()) if found else 0

    def topic(self, partitions=1, name=None, **config):
        """Creates a topic, and returns its name."""
        name, admin = name or f"t{uuid.uuid4().hex[:12]}", AdminClient(self.settings)
        config = {"retention_ms": "-1", **config}
        config = {key.replace("_", "."): value for key, value in config.items()}
        admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result(PATIENCE_SECONDS)
        wait_until(lambda: self.partitions(name) == partitions, "the topic exists")
        return name

    def delete(self, topic):
        admin = AdminClient(self.settings)
        admin.delete_topics([topic])[topic].result(PATIENCE_SECONDS)
        wait_until(lambda: self.partitions(topic) == 0, "the topic is gone")

    def allow_only(self, operation, *resource):
        """Limits what the user weir may do with a resource, such as --topic NAME."""
        jars = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")).glob("weir/kafka-*.?")
        tool = "java", "-XX:TieredStopAtLevel=1", "-cp", f"{max(jars)}/*", "kafka.admin.AclCommand"
        call(
            *tool,
            "--bootstrap-server",
            self.server,
            "--add",
            "--allow-principal=User:weir",
            "--operation",
            operation,
            *resource,
        )

    def configuration(self, topic):
        """What was set for the topic itself."""
        admin = AdminClient(self.settings)
        [answer] = admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in answer.result(PATIENCE_SECONDS).items() if entry.source == 1}

    def grow(self, topic, partitions):
        admin = AdminClient(self.settings)
        admin.create_partitions([NewPartitions(topic, partitions)])[topic].result(PATIENCE_SECONDS)
        wait_until(lambda: self.partitions(topic) == partitions, "the partitions exist")

    def producer(self, topic, **settings):
        producer = Producer({**self.settings, "enable.idempotence": True, **settings})
        producer.list_topics(topic, PATIENCE_SECONDS)
        return producer

    def send(self, topic, values, partition=0, **fields):
        """Dictionaries go as JSON."""
        producer, errors = self.producer(topic, **{"queue.buffering.max.messages": 10_000_000}), set()
        for value in values:
            text = json.dumps(value) if isinstance(value, dict) else value
            producer.produce(topic, text, partition=partition, on_delivery=lambda error, _: errors.add(error), **fields)
        assert producer.flush(PATIENCE_SECONDS) == 0 and errors <= {None}

    def consumer(self, group="tests", **settings):
        fixed = {"enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        return Consumer({**self.settings, "group.id": group, **fixed, **settings})

    def read(self, topic, isolation="read_committed"):
        """All the messages that are there now."""
        unread, messages = set(range(self.partitions(topic))), []
        consumer = self.consumer(**{"isolation.level": isolation})
        consumer.list_topics(timeout=PATIENCE_SECONDS)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
        while unread:
            message = consumer.poll(PATIENCE_SECONDS)
            assert message is not None
            if message.error() is None:
                messages.append(message)
            else:
                assert message.error().code() == KafkaError._PARTITION_EOF
                unread.discard(message.partition())
        consumer.close()
        return messages

    def lines(self, topic, isolation="read_committed"):
        return sorted(message.value().decode() for message in self.read(topic, isolation))

    def group_offsets(self, group, topic):
        partitions = [TopicPartition(topic, partition) for partition in range(self.partitions(topic))]
        consumer = self.consumer(group)
        offsets = [partition.offset for partition in consumer.committed(partitions, PATIENCE_SECONDS)]
        consumer.close()
        return offsets

    def set_group_offset(self, group, topic, offset):
        consumer = self.consumer(group)
        consumer.commit(offsets=[TopicPartition(topic, 0, offset)], asynchronous=False)
        consumer.close()

    def earliest(self, topic):
        consumer = self.consumer()
        low, _ = consumer.get_watermark_offsets(TopicPartition(topic, 0), PATIENCE_SECONDS)
        consumer.close()
        return low

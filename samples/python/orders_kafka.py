"""Each user's order totals per 5 seconds, from Kafka into PostgreSQL. Late orders go to a topic of their own.

`scripts/services start kafka postgres` starts servers at the default addresses. Any job's flags may follow.
"""

import argparse
from decimal import Decimal

import weir

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--orders", default="kafka://127.0.0.1:9092/orders")
parser.add_argument("--database", default="postgresql://weir:weir@127.0.0.1:5432/weir")
parser.add_argument("--until-end", action="store_true", help="stop at the topic's present end")
given, job_flags = parser.parse_known_args()

job = weir.Job("orders")
orders = weir.kafka_source(given.orders, until_end=given.until_end, group="orders", types={"amount": Decimal})
totals = (
    job.read(orders, time="eventTime", disorder="3s", idle_after="1m")
    .key_by("userId")
    .window(weir.tumbling("5s"))
    .allow_lateness("2s")
    .aggregate(weir.sum("amount"))
    .name("totals")
)
totals.write(weir.sql_sink(given.database, "order_totals", create=True))
totals.late().write(weir.kafka_sink(given.orders + "-late", key="userId"))
job.run(*job_flags)

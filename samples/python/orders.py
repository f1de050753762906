"""Each user's order totals per 5 seconds. It prints the lines that samples/orders.cpp does."""

import sys

import weir

job = weir.Job("orders")
totals = (
    job.read(weir.files("samples/data/orders.jsonl"), time="eventTime", disorder="3s")
    .key_by("userId")
    .window(weir.tumbling("5s"))
    .allow_lateness("2s")
    .aggregate(weir.sum("amount"))
    .name("totals")
)
totals.write(weir.print())
totals.late().write(weir.print())
job.run(*sys.argv[1:])

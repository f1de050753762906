"""Eight splits with late records, and what the contract of --repeatable says of them."""

import json
from collections import Counter
from random import Random

from e2e.cluster import free_address
from e2e.kills import OUTPUTS, with_outputs
from support import committed

T0 = 1_700_000_000_000
QUERY = ["--time=t", "--key=k", "--value=v", "--disorder=500ms", "--repeatable"]


def eight_splits(count=1500):
    """Each has its own pace, and records that are a little or far behind."""
    random = Random(8)
    return [
        [
            {
                "t": T0 + (20 + 5 * split) * n - random.randint(0, random.choices([0, 3000, 40_000], [80, 15, 5])[0]),
                "k": f"key-{random.randrange(12)}",
                "v": random.randrange(10**6) / 7,
                "id": split * count + n,
            }
            for n in range(count)
        ]
        for split in range(8)
    ]


def write_splits(folder, splits):
    folder.mkdir()
    for number, records in enumerate(splits):
        (folder / f"{number}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def in_one_readers_order(splits):
    """Each record, with its split's watermark just before it."""
    placed = []
    for number, records in enumerate(splits):
        watermark = float("-inf")
        for index, record in enumerate(records):
            placed.append((watermark, number, index, record))
            watermark = max(watermark, record["t"] - 501)
    return [(watermark, record) for watermark, _, _, record in sorted(placed)]


def assert_counts_of_one_reader(splits, outputs):
    """For tumbling windows of a second."""
    late, counts = [], Counter()
    for watermark, record in in_one_readers_order(splits):
        if record["t"] // 1000 * 1000 + 999 <= watermark:
            late.append(record["t"])
        else:
            counts[record["k"], record["t"] // 1000] += 1
    assert len(outputs["late-output"]) == len(late) > 500
    assert sorted((row["key"], row["count"]) for row in map(json.loads, outputs["output"])) == sorted(
        (key, count) for (key, _), count in counts.items()
    )


def outputs_in(folder):
    return {name: committed(folder / name) for name in OUTPUTS}


def on_three_nodes(start, command, folder):
    address, job = free_address(), [*with_outputs(command, folder), "--threads=2", "--parallelism=5"]
    nodes = [start(*job, "--coordinator", address, "--nodes=3"), *(start(*job, "--join", address) for _ in range(2))]
    assert [node.wait() for node in nodes] == [0, 0, 0], nodes[0].stderr
    return outputs_in(folder)

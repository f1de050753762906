"""Sales by category in one-minute windows, from a list. A late sale updates its window, a later one is set aside."""

import weir

sales = [
    {"time": "2026-03-02 09:00:01", "category": "phones", "price": 2999},
    {"time": "2026-03-02 09:00:15", "category": "books", "price": 59},
    {"time": "2026-03-02 09:01:10", "category": "books", "price": 30},
    {"time": "2026-03-02 09:00:30", "category": "phones", "price": 1999},  # Late, but within the lateness.
    {"time": "2026-03-02 09:02:00", "category": "books", "price": 12},
    {"time": "2026-03-02 09:00:45", "category": "books", "price": 89},  # Too late.
]

job = weir.Job("category_sales")
totals = (
    job.read(weir.records(sales), time="time", disorder="5s")
    .key_by("category")
    .window(weir.tumbling("1m"))
    .allow_lateness("30s")
    .reduce(lambda total, sale: {**total, "price": total["price"] + sale["price"]})
)
lines = totals.map(lambda t: f"{t['window']['start']:%H:%M} {t['key']} {t['value']['price']} {t['firing']}")
late = totals.late().map(lambda sale: f"late: {sale}")
lines.union_with(late).for_each(print).parallelism(1)
job.run()

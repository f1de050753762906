"""SQL over a file and a list, with a function written in Python."""

import weir

result = weir.sql("SELECT category, SUM(price) AS total FROM sales GROUP BY category", sales="samples/data/sales.csv")
for row in result.rows():
    print(row)

orders = weir.table("samples/data/orders.jsonl", time="eventTime", disorder="3s")
per_window = """
    SELECT window_start, COUNT(DISTINCT userId) AS buyers
    FROM TUMBLE(TABLE orders, DESCRIPTOR(eventTime), INTERVAL '5' SECOND)
    GROUP BY window_start, window_end"""
for change in weir.sql(per_window, orders=orders):
    print(change.op, change.row["window_start"], change.row["buyers"])


@weir.function
def initials(name: str) -> str:
    return "".join(word[0] for word in name.split())


teams: list[dict[str, str | None]] = [{"name": "Data Platform"}, {"name": None}]
print(weir.sql("SELECT initials(name) AS short FROM teams", teams=teams, functions=[initials]).rows())

"""The engine's messages name the command's flags and C++'s calls. This adds how Python spells them."""

import re

TEXT_FORMAT = "time-unit time-zone time-format delimiter quote escape comment header encoding"
SPELLINGS = {
    **{f"--{flag}": f"format=weir.TextFormat({flag.replace('-', '_')}=...)" for flag in TEXT_FORMAT.split()},
    "--decimal-comma": 'format=weir.TextFormat(decimal_mark=",")',
    "--decimal-point": 'format=weir.TextFormat(decimal_mark=".")',
    "--null": "format=weir.TextFormat(nulls=...)",
    "--disorder": "disorder= of read or weir.table",
    "--idle": "idle_after= of read",
    "--advance-after": "weir.event_time(advance_after=...)",
    "--max-future": "weir.event_time(max_future=...)",
    "--lateness": "allow_lateness",
    "--late-output": "late(), or late_output= of weir.sql",
    "--bad-output": "rejected(), or bad_output= of weir.sql",
    "weir::event_time": "time= of read",
    "WATERMARK FOR it": "weir.table(data, time=...) for a table without CREATE TABLE",
}


def for_python(message: str) -> str:
    named = dict.fromkeys(re.findall(r"--[a-z-]+|weir::\w+|WATERMARK FOR it", message))
    hints = [f"{name} is {SPELLINGS[name]}" for name in named if name in SPELLINGS]
    return f"{message.rstrip()}\nIn Python, {'; '.join(hints)}." if hints else message

"""What the tests of `weir sql` share."""

import json
from collections import Counter

from support import run


def sql(script, *flags, **options):
    """Runs a script that must succeed."""
    done = run("weir", "sql", *flags, script, **options)
    assert done.returncode == 0, done.stderr
    return done


def values(script, *flags, **options):
    """Its rows as tuples, in the order in which they are printed."""
    return [tuple(json.loads(line).values()) for line in sql(script, *flags, **options).stdout.splitlines()]


def refusal(script, *flags, status=2, **options):
    done = run("weir", "sql", *flags, script, **options)
    assert done.returncode == status, done.stderr
    return done.stderr


def table(name, columns, connector="filesystem", **options):
    """Its DDL. An underscore in an option's name is a hyphen, and two are a dot."""
    named = {key.replace("__", ".").replace("_", "-"): value for key, value in options.items()}
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in {"connector": connector, **named}.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({listed});\n"


def folder_lines(folder):
    """The lines of an output folder's committed files, sorted."""
    return sorted(line for file in folder.glob("part-*") for line in file.read_text("utf-8").splitlines())


def final_table(changes):
    """What remains of a folder of debezium-json, as sorted tuples."""
    left = Counter()
    for change in map(json.loads, changes):
        left[tuple((change["after"] or change["before"]).values())] += 1 if change["after"] else -1
    assert min(left.values(), default=0) >= 0
    return sorted(left.elements(), key=repr)

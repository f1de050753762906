"""Random well-typed expressions of Flink SQL."""

import re
from random import Random

# A column's name, and which of the types below it has.
Columns = dict[str, str]

LITERALS = {
    "int": ["0", "1", "2", "-1", "3", "7", "10", "-5", "100"],
    "long": ["CAST(2 AS BIGINT)", "3000000000", "-4000000000"],
    "double": ["CAST(0.5 AS DOUBLE)", "2.5e0", "-1.25e0", "1e3"],
    "decimal": ["1.5", "0.25", "-2.75", "10.00", "0.001"],
    "bool": ["TRUE", "FALSE"],
    "text": ["'a'", "''", "'b c'", "'é'", "'an'", "'1'", "' '"],
    "stamp": ["TIMESTAMP '2024-03-01 10:00:20.000'", "TIMESTAMP '2023-12-31 23:59:59.999'"],
    "date": ["DATE '2024-02-29'", "DATE '2023-01-31'"],
    "array": ["ARRAY[1, 2]", "ARRAY[3]"],
}
SQL_TYPES = {
    "int": "INT",
    "long": "BIGINT",
    "double": "DOUBLE",
    "decimal": "DECIMAL(12, 3)",
    "bool": "BOOLEAN",
    "text": "STRING",
    "stamp": "TIMESTAMP(3)",
    "date": "DATE",
    "array": "ARRAY<INT>",
}
# <type> is an expression of that type, <same> one of the result's, and [[a|b]] a choice.
FOR_ANY_TYPE = [
    "CASE WHEN <bool> THEN <same> ELSE <same> END",
    "CASE WHEN <bool> THEN <same> END",
    "COALESCE(<same>, <same>)",
]
FORMS = {
    "int": """(<int> [[+|-|*]] <int>) ; (<int> / NULLIF(<int>, 0)) ; MOD(<int>, [[2|3|7]]) ; ABS(<int>) ; (- <int>)
        NULLIF(<int>, <int>) ; [[GREATEST|LEAST]](<int>, <int>) ; CHAR_LENGTH(<text>) ; POSITION(<text> IN <text>)
        CAST([[<long>|<decimal>|<double>]] AS INT) ; TRY_CAST(<text> AS INT) ; CARDINALITY(<array>) ; ASCII(<text>)
        <array>[[[1|2]]] ; ARRAY_[[MAX|MIN]](<array>) ; ARRAY_POSITION(<array>, <int>) ; SIGN(<int>)
        TIMESTAMPDIFF([[SECOND|MINUTE|DAY|MONTH]], <stamp>, <stamp>) ; TIMESTAMPDIFF([[DAY|MONTH|YEAR]], <date>, <date>)
        CASE <text> WHEN 'a' THEN <int> WHEN 'b' THEN 2 ELSE <int> END ; ROUND(<int>, -1) ; IF(<bool>, <int>, <int>)""",
    "long": """(<long> [[+|-|*]] <int>) ; (<long> / NULLIF(<int>, 0)) ; CAST(<int> AS BIGINT) ; ABS(<long>)
        [[YEAR|MONTH|DAYOFMONTH|DAYOFWEEK|DAYOFYEAR|WEEK|QUARTER]]([[<stamp>|<date>]])
        [[HOUR|MINUTE|SECOND]](<stamp>)""",
    "double": """(<double> [[+|-|*]] [[<double>|<int>]]) ; (<double> / [[2|4]]) ; CAST([[<int>|<long>]] AS DOUBLE)
        [[ABS|FLOOR|CEIL|SIGN]](<double>) ; POWER(<int>, 2) ; ROUND(<double>, [[0|1]])
        [[GREATEST|LEAST]](<double>, <double>)""",
    "decimal": """(<decimal> [[+|-|*]] [[<decimal>|<int>]]) ; (<decimal> / [[3|0.7|8]]) ; [[ABS|FLOOR|CEIL]](<decimal>)
        [[ROUND|TRUNCATE]](<decimal>, [[0|1]]) ; CAST([[<int>|<decimal>|<double>]] AS DECIMAL([[6, 1|12, 3]]))
        (- <decimal>)""",
    "bool": """(<int> [[=|<>|<|<=|>|>=]] [[<int>|<long>|<decimal>]]) ; (<text> [[=|<>|<|>=]] <text>)
        (<double> [[<|>]] <double>)
        (<bool> [[AND|OR]] <bool>) ; (NOT <bool>) ; ([[<int>|<text>|<decimal>|<array>]] IS [[NULL|NOT NULL]])
        (<bool> IS [[TRUE|FALSE|NOT TRUE|NOT FALSE]]) ; (<int> [[IN|NOT IN]] (1, 2, <int>)) ; (<text> IN ('a', 'c'))
        (<int> [[BETWEEN|NOT BETWEEN]] <int> AND <int>) ; (<text> [[LIKE|NOT LIKE]] [['a%'|'%a%'|'_'|'%c']])
        (<int> IS [[DISTINCT|NOT DISTINCT]] FROM <int>) ; (<stamp> [[<|>=]] <stamp>) ; (<date> [[=|>]] <date>)
        REGEXP(<text>, [['^a'|'\\d+']]) ; ARRAY_CONTAINS(<array>, <int>) ; [[STARTSWITH|ENDSWITH]](<text>, <text>)""",
    "text": """(<text> || <text>) ; CONCAT_WS('-', <text>, <text>)
        [[UPPER|LOWER|TRIM|LTRIM|RTRIM|REVERSE|INITCAP|MD5]](<text>)
        SUBSTRING(<text>, <int>[[|, 2]]) ; [[LEFT|RIGHT]](<text>, <int>) ; REPLACE(<text>, [['a'|'an']], <text>)
        [[LPAD|RPAD]](<text>, [[2|6]], 'xy') ; SPLIT_INDEX(<text>, ' ', [[0|1]])
        REGEXP_REPLACE(<text>, '[aeiou]', '_')
        CAST([[<int>|<long>|<decimal>|<double>|<bool>|<stamp>|<date>]] AS STRING)
        REGEXP_EXTRACT(<text>, '(\\w)(\\w)', 2)
        DATE_FORMAT(<stamp>, [['yyyy-MM-dd'|'HH:mm:ss'|'yy/M/d']]) ; NULLIF(<text>, <text>) ; REPEAT(<text>, 2)""",
    "stamp": """(<stamp> [[+|-]] INTERVAL '[[1|45]]' [[SECOND|HOUR|DAY|MONTH]]) ; CAST(<date> AS TIMESTAMP(3))
        [[FLOOR|CEIL]](<stamp> TO [[SECOND|MINUTE|DAY|MONTH]]) ; TIMESTAMPADD([[MINUTE|DAY|YEAR]], <int>, <stamp>)""",
    "date": (
        "CAST(<stamp> AS DATE) ; (<date> [[+|-]] INTERVAL '[[1|13]]' [[DAY|MONTH]]) ; FLOOR(<date> TO [[MONTH|YEAR]])"
    ),
    "array": """ARRAY[<int>, <int>] ; ARRAY_[[DISTINCT|REVERSE|SORT]](<array>) ; ARRAY_REMOVE(<array>, <int>)
        ARRAY_[[CONCAT|UNION|EXCEPT|INTERSECT]](<array>, <array>) ; ARRAY_APPEND(<array>, <int>)""",
}
# None of these depends on the order of the rows.
AGGREGATES = {
    "int": "[[SUM|MIN|MAX|AVG]](<int>) ; SUM(DISTINCT <int>)",
    "long": "COUNT(*) ; COUNT([[<int>|<text>]]) ; COUNT(DISTINCT [[<int>|<text>]]) ; [[SUM|MAX]](<long>)",
    "decimal": "[[SUM|MIN|MAX|AVG]](<decimal>)",
    "text": "[[MIN|MAX]](<text>)",
    "stamp": "[[MIN|MAX]](<stamp>)",
}


class Terms:
    """Expressions over some columns."""

    def __init__(self, rng: Random, columns: Columns) -> None:
        self.rng = rng
        self.columns = columns

    def column(self, kind: str) -> str:
        """Or a literal, if there is no such column."""
        names = [name for name, its_kind in self.columns.items() if its_kind == kind]
        return self.rng.choice(names) if names else f"CAST({self.rng.choice(LITERALS[kind])} AS {SQL_TYPES[kind]})"

    def term(self, kind: str, depth: int) -> str:
        if depth <= 0 or self.rng.random() < 0.15:
            # A bare text literal is a CHAR, which is padded where it meets a longer one.
            literal = self.rng.choice(LITERALS[kind])
            literal = f"CAST({literal} AS STRING)" if kind == "text" else literal
            return self.column(kind) if self.rng.random() < 0.8 else literal
        forms = FOR_ANY_TYPE if self.rng.random() < 0.12 else re.split(r" ; |\n\s*", FORMS[kind])
        return self.fill(self.rng.choice(forms).replace("<same>", f"<{kind}>"), depth - 1)

    def aggregate(self, with_filter: bool = True) -> tuple[str, str]:
        """Its text and its type."""
        kind = self.rng.choice(list(AGGREGATES))
        text = self.fill(self.rng.choice(AGGREGATES[kind].split(" ; ")), self.rng.choice([0, 0, 1]))
        filtered = with_filter and self.rng.random() < 0.2
        return (f"{text} FILTER (WHERE {self.term('bool', 1)})" if filtered else text), kind

    def fill(self, form: str, depth: int) -> str:
        chosen = re.sub(r"\[\[(?!\[)(.*?)\]\]", lambda match: self.rng.choice(match[1].split("|")), form)
        return re.sub(r"<(\w+)>", lambda match: self.term(match[1], depth), chosen)

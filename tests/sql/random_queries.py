"""Makes seeded random queries whose results are fully determined, but for the order of rows."""

import itertools
import random
import re
from dataclasses import dataclass, field

from tests.sql.random_expressions import SCALARS, Column, Expressions
from tests.sql.random_tables import KINDS

MOST_PAIRS = 30_000  # That a join may yield, unless one side's key is unique.


@dataclass
class Query:
    text: str  # A table is written $name.
    columns: list  # Their names are empty if the query gives them no alias.
    rows: int  # At most.
    ordered_by: list = field(default_factory=list)

    @property
    def inexact(self):
        return [i for i, column in enumerate(self.columns) if column.kind == "inexact"]


@dataclass
class Source:
    text: str
    columns: list
    rows: int
    unique: str = ""  # A column whose values differ.


class Generator:
    def __init__(self, seed, sizes):
        self.random = random.Random(seed)
        self.sizes = sizes
        self.numbers = itertools.count()
        self.common_tables = {}

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def expressions(self, columns, depth):
        subquery = (lambda kind: self.query(depth - 1, [kind]).text) if depth > 0 else None
        return Expressions(self.random, columns, subquery)

    def statement(self):
        self.common_tables = {}
        definitions = []
        while self.chance(0.2):
            name, query = self.name("w"), self.query(1)
            definitions.append(f"{name} AS ({query.text})")
            self.common_tables[name] = query
        query = self.query(2, outermost=True)
        if definitions:
            query.text = f"WITH {', '.join(definitions)} {query.text}"
        return query

    def query(self, depth, kinds=None, outermost=False):
        if depth > 0 and self.chance(0.15):
            query = self.set_operation(depth, kinds)
        else:
            query = self.select(depth, kinds, outermost)
        if self.chance(0.4 if outermost else 0.15):
            self.add_order(query, outermost)
        return query

    def set_operation(self, depth, kinds):
        first = self.query(depth - 1, kinds)
        text, rows = f"({first.text})", first.rows
        for _ in range(self.random.choice([1, 1, 2])):
            other = self.query(depth - 1, [column.kind for column in first.columns])
            word = self.random.choice(["UNION ALL", "UNION ALL", "UNION", "EXCEPT", "INTERSECT"])
            text, rows = f"{text} {word} ({other.text})", rows + other.rows
        return Query(text, first.columns, rows)

    def add_order(self, query, outermost):
        exact = [i for i in range(len(query.columns)) if i not in query.inexact]
        limited = not query.inexact and (not outermost or self.chance(0.5))
        if not exact:
            return
        count = len(exact) if limited else self.random.randint(1, len(exact))
        query.ordered_by = self.random.sample(exact, count)
        keys = [
            (self.chance(0.5) and query.columns[i].text) or str(i + 1) for i in query.ordered_by
        ]
        query.text += " ORDER BY " + ", ".join(key + self.direction() for key in keys)
        if limited:
            limit = self.random.choice([0, 1, 3, 10, 50, query.rows // 2])
            query.text += f" LIMIT {limit}" + (
                f" OFFSET {self.random.randrange(9)}" if self.chance(0.3) else ""
            )
            query.rows = min(query.rows, limit)

    def direction(self):
        return self.random.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"])

    def select(self, depth, kinds, outermost):
        source = self.from_clause(depth)
        rows = self.expressions(source.columns, depth)
        clauses = f" FROM {source.text}"
        if self.chance(0.55):
            clauses += " WHERE " + " AND ".join(
                rows.condition(2) for _ in range(self.random.choice([1, 1, 2]))
            )
        values, inexact = rows, None
        if self.chance(0.35):
            keys = [
                rows.of_columns(self.random.choice(list(KINDS.values())))
                for _ in range(self.random.choice([0, 1, 1, 2]))
            ]
            results = [rows.aggregate() for _ in range(self.random.randint(1, 3))]
            values, inexact = self.expressions(keys + results, depth), rows.inexact_aggregate
            if keys:
                clauses += " GROUP BY " + ", ".join(key.text for key in keys)
            if not keys or self.chance(0.3):
                test = values.condition(1) if self.chance(0.4) else "true"
                clauses += f" HAVING {test} OR count(*) > {self.random.randrange(5)}"
        elif self.chance(0.3):
            windows = self.windows(rows)
            values = self.expressions(windows * 4 + source.columns, depth)
            if self.chance(0.3):
                window = self.random.choice(windows).text
                clauses += f" QUALIFY {window} IS NOT NULL AND {values.condition(1)}"

        if kinds is None:
            kinds = [
                self.random.choice(values.columns).kind for _ in range(self.random.randint(1, 5))
            ]
        items = [
            Column(values.value(kind, self.random.choice([0, 0, 1, 2])), kind) for kind in kinds
        ]
        distinct = self.chance(0.12)
        if outermost and inexact and not distinct and self.chance(0.5):
            items.append(Column(inexact(), "inexact"))
        # DuckDB's names for subqueries and ordered lists are not Weir's.
        names = [
            ""
            if outermost and not re.search(r"SELECT|list\(.* ORDER", item.text) and self.chance(0.5)
            else self.name("c")
            for item in items
        ]
        listed = ", ".join(
            item.text + (name and f" AS {name}") for item, name in zip(items, names, strict=True)
        )
        columns = [Column(name, item.kind) for item, name in zip(items, names, strict=True)]
        return Query(
            f"SELECT {'DISTINCT ' * distinct}{listed}{clauses}", columns, max(source.rows, 1)
        )

    def windows(self, rows):
        def over(order):
            partition = [
                rows.of_columns(self.random.choice(SCALARS)).text
                for _ in range(self.random.choice([0, 1, 1, 2]))
            ]
            return (f"PARTITION BY {', '.join(partition)} " if partition else "") + (
                f"ORDER BY {', '.join(key + self.direction() for key in order)}" if order else ""
            )

        # Rows that tie in this order are alike in every way.
        total = over(
            [column.text for column in self.random.sample(rows.columns, len(rows.columns))]
        )
        calls = []
        for _ in range(self.random.randint(1, 3)):
            if self.chance(0.5):
                call = rows.positional_call()
                calls.append(Column(call.text.replace("$window", total), call.kind))
            else:
                call = rows.peer_call()
                order = [
                    rows.of_columns(self.random.choice(SCALARS)).text
                    for _ in range(self.random.randrange(3))
                ]
                calls.append(Column(f"{call.text} OVER ({over(order)})", call.kind))
        return calls

    def from_clause(self, depth):
        source = self.table(depth)
        for _ in range(self.random.choice([0, 0, 0, 1, 1, 2])):
            source = self.join(source, depth)
        lists = [column for column in source.columns if column.kind == "list"]
        if lists and self.chance(0.08):
            alias = self.name("u")
            text = (
                f"{source.text} CROSS JOIN UNNEST({self.random.choice(lists).text}) AS {alias}(e)"
            )
            return Source(text, [*source.columns, Column(f"{alias}.e", "int")], source.rows * 3)
        return source

    def table(self, depth):
        alias = self.name("a")
        if self.common_tables and self.chance(0.4):
            text, query = self.random.choice(list(self.common_tables.items()))
        elif depth > 0 and self.chance(0.3):
            query = self.query(depth - 1)
            text = f"({query.text})"
        else:
            return self.stored_table()
        columns = [Column(f"{alias}.{column.text}", column.kind) for column in query.columns]
        return Source(f"{text} AS {alias}", columns, query.rows)

    def stored_table(self):
        alias = self.name("a")
        (name,) = self.random.choices(
            list(self.sizes), [8 if size else 1 for size in self.sizes.values()]
        )
        columns = [Column(f"{alias}.{column}", kind) for column, kind in KINDS.items()]
        return Source(f"${name} AS {alias}", columns, self.sizes[name], f"{alias}.id")

    def join(self, left, depth):
        right = self.table(depth)
        rows = (left.rows + 1) * (right.rows + 1)
        tests = []
        if rows > MOST_PAIRS:
            right = right if right.unique else self.stored_table()
            rows = left.rows + right.rows
            tests.append(
                f"{self.expressions(left.columns, 0).of_columns('int').text} = {right.unique}"
            )
        elif self.chance(0.05):
            return Source(
                f"{left.text} CROSS JOIN {right.text}", left.columns + right.columns, rows
            )
        sides = [self.expressions(side.columns, 0) for side in (left, right)]
        for _ in range(self.random.choice([0, 0, 1] if tests else [0, 1, 1, 1, 1, 2])):
            kind = self.random.choice([*SCALARS, "int", "int", "int"])
            symbol = self.random.choice(["=", "=", "=", "=", "IS NOT DISTINCT FROM", "<"])
            tests.append(
                f" {symbol} ".join(
                    side.of_columns(kind).text for side in self.random.sample(sides, 2)
                )
            )
        word = self.random.choice(["", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        if not tests or self.chance(0.3):
            tests.append(
                self.expressions(left.columns + right.columns, 0 if word else depth).condition(1)
            )
        text = (
            f"{left.text} {word} JOIN {right.text} ON {' AND '.join(f'({test})' for test in tests)}"
        )
        if word in ("SEMI", "ANTI"):
            return Source(text, left.columns, left.rows)
        return Source(text, left.columns + right.columns, rows)

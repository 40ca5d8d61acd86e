"""Random typed expressions over some columns."""

import re
from dataclasses import dataclass

SCALARS = ["int", "float", "decimal", "text", "bool", "date"]

LITERALS = {
    "int": ["0", "1", "2", "3", "-1", "7", "100"],
    "float": ["0e0", "1.5e0", "-2.25e0", "'nan'::DOUBLE"],
    "decimal": ["0.50", "1.50", "-2.25", "10.00"],  # DuckDB may round a merge of two scales.
    "text": ["''", "'a'", "'ab'", "'12'", "'é'", "'weir'"],
    "bool": ["true", "false"],
    "date": ["DATE '2024-01-01'", "DATE '2024-02-29'"],
    "list": ["[1, 2]", "[0]"],
    "struct": ["{'f': 1, 'g': 'a'}"],
}

# <kind> is an operand. Each <any> of one form has the same kind, and <same> that of the result.
FOR_ANY_KIND = [
    "CASE WHEN <bool> THEN <same> ELSE <same> END",
    "coalesce(<same>, <same>)",
]
FORMS = {
    "int": [
        *(
            "(<int> + <int>)",
            "(<int> - <int>)",
            "(<int> * <int>)",
            "(<int> % <int>)",
            "(<int> // <int>)",
        ),
        *(
            "abs(<int>)",
            "nullif(<int>, <int>)",
            "greatest(<int>, <int>)",
            "CAST(<decimal> AS INTEGER)",
        ),
        *("length(<text>)", "TRY_CAST(<text> AS INTEGER)", "month(<date>)", "(<date> - <date>)"),
        *(
            "(<list>)[1]",
            "len(<list>)",
            "(<struct>).f",
            "CASE <int> WHEN 1 THEN <int> WHEN 2 THEN 0 END",
        ),
    ],
    "float": [
        "(<float> + <float>)",
        "(<float> * <int>)",
        "(<int> / 4)",
        "abs(<float>)",
        "floor(<float>)",
        "CASE WHEN <bool> THEN <float> END",
        "least(<float>, <float>)",
    ],
    "decimal": [
        "(<decimal> + <decimal>)",
        "(<decimal> - 1)",
        "(<decimal> * 2)",
        "(round(<decimal>, 1) + 0.00)",
        "abs(<decimal>)",
    ],
    "text": [
        *(
            "(<text> || <text>)",
            "upper(<text>)",
            "CASE WHEN <bool> THEN <text> END",
            "substring(<text>, 2, 3)",
            "trim(<text>)",
        ),
        *(
            "CAST(<int> AS VARCHAR)",
            "replace(<text>, 'a', 'b')",
            "(<struct>).g",
            "concat(<text>, <int>)",
        ),
    ],
    "date": [
        "(<date> + 3)",
        "CASE WHEN <bool> THEN <date> END",
        "last_day(<date>)",
        "greatest(<date>, <date>)",
    ],
    "bool": [
        *(
            "(<any> = <any>)",
            "(<any> <> <any>)",
            "(<any> < <any>)",
            "(<any> >= <any>)",
            "(<int> > <int>)",
        ),
        *("(<int> <= <float>)", "(<decimal> > <int>)", "(<any> IS NULL)", "(<any> IS NOT NULL)"),
        *(
            "(<any> IS DISTINCT FROM <any>)",
            "(<any> BETWEEN <any> AND <any>)",
            "(<any> IN (<any>, <any>))",
        ),
        *(
            "(<int> NOT IN (1, 2, <int>))",
            "(<int> < 5)",
            "(<int> IN (0, 1, NULL))",
            "(<text> LIKE '%a%')",
            "(<text> NOT ILIKE 'a_')",
        ),
        *(
            "(<bool> AND <bool>)",
            "(<bool> OR <bool>)",
            "(<bool> OR <bool>)",
            "(NOT <bool>)",
            "(<bool> IS TRUE)",
        ),
    ],
    "list": ["[<int>, <int>]"],
    "struct": ["{'f': <int>, 'g': <text>}"],
}
# The kind of each one's result.
AGGREGATES = {
    "count(*)": "int",
    "count(<any>)": "int",
    "sum(<int>)": "int",
    "sum(<float>)": "float",
    "sum(<decimal>)": "decimal",
    "bool_or(<bool>)": "bool",
    **{f"{function}(<{kind}>)": kind for function in ("min", "max") for kind in SCALARS},
}
GROUP_AGGREGATES = AGGREGATES | {
    "count(DISTINCT <any>)": "int",
    "sum(DISTINCT <int>)": "int",
    "median(<int>)": "float",
    "median(<decimal>)": "decimal",
    "len(list(<any>))": "int",
}
INEXACT_AGGREGATES = [
    "avg(<int>)",
    "avg(<float>)",
    "avg(<decimal>)",
    "stddev(<int>)",
    "var_pop(<decimal>)",
]
FRAMES = [
    "ROWS UNBOUNDED PRECEDING",
    "ROWS BETWEEN 2 PRECEDING AND CURRENT ROW",
    "ROWS BETWEEN 1 PRECEDING AND 3 FOLLOWING",
    "ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
]


@dataclass
class Column:
    text: str
    kind: str


class Expressions:
    def __init__(self, random, columns, subquery=None):
        """`subquery(kind)` makes a query of one column."""
        self.random = random
        self.columns = columns
        self.subquery = subquery
        self.listed = None

    def value(self, kind, depth):
        if depth == 0:
            fitting = [column.text for column in self.columns if column.kind == kind]
            return self.random.choice(
                fitting if fitting and self.random.random() < 0.85 else LITERALS[kind]
            )
        if (
            self.subquery
            and kind in SCALARS
            and self.random.random() < (0.12 if kind == "bool" else 0.03)
        ):
            return self.with_subquery(kind)
        return self.fill(self.random.choice(FORMS[kind] + FOR_ANY_KIND), depth, kind)

    def condition(self, depth):
        return self.value("bool", self.random.randint(1, depth))

    def fill(self, form, depth=2, same=None):
        kinds = {"any": self.random.choice(SCALARS), "same": same}
        return re.sub(
            r"<(\w+)>",
            lambda m: self.value(kinds.get(m[1], m[1]), self.random.randrange(depth)),
            form,
        )

    def with_subquery(self, kind):
        if kind != "bool":
            return f"(SELECT max(v) FROM ({self.subquery(kind)}) AS q(v))"
        kind = self.random.choice(SCALARS)
        if self.random.random() < 0.25:
            return f"({self.random.choice(['', 'NOT '])}EXISTS ({self.subquery(kind)}))"
        word = self.random.choice(["IN", "NOT IN"])
        return f"({self.value(kind, 0)} {word} ({self.subquery(kind)}))"

    def of_columns(self, kind):
        """A value with no subquery that cannot be taken for a column's number."""
        text = Expressions(self.random, self.columns).value(kind, self.random.choice([0, 0, 0, 1]))
        return Column(f"coalesce({text})" if text in LITERALS[kind] else text, kind)

    def call(self, forms):
        form, kind = self.random.choice(list(forms.items()))
        text = self.fill(form)
        if not form.startswith("len") and self.random.random() < 0.2:
            text += f" FILTER (WHERE {self.condition(1)})"
        return Column(text, kind)

    def aggregate(self):
        if self.random.random() < 0.08:
            distinct = self.random.choice(["", "DISTINCT "])
            # One SELECT has one order for its aggregates.
            self.listed = self.listed or self.of_columns("int").text
            return Column(f"list({distinct}{self.listed} ORDER BY {self.listed})[:3]", "list")
        return self.call(GROUP_AGGREGATES)

    def inexact_aggregate(self):
        return self.fill(self.random.choice(INEXACT_AGGREGATES))

    def peer_call(self):
        """A window function that gives rows which tie the same result."""
        if self.random.random() < 0.4:
            return Column(self.random.choice(["rank()", "dense_rank()"]), "int")
        return self.call(AGGREGATES)

    def positional_call(self):
        """A window function over $window, whose result depends on each row's place."""
        if self.random.random() < 0.4:
            call = self.call(AGGREGATES)
            return Column(f"{call.text} OVER ($window {self.random.choice(FRAMES)})", call.kind)
        kind = self.random.choice(SCALARS)
        forms = [
            "row_number()",
            "ntile(3)",
            "lag(<same>)",
            "lead(<same>, 2)",
            "first_value(<same>)",
        ]
        form = self.random.choice(forms)
        return Column(f"{self.fill(form, 2, kind)} OVER ($window)", kind if "<" in form else "int")

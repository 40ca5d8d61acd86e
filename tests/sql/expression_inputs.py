"""A table of edge values and random ones, with two or more columns of each type."""

import math
import random
from decimal import Decimal

import pyarrow as pa


def listed(text):
    """Items stand on separate lines, or with " ; " between them."""
    return [item for line in text.strip().splitlines() for item in line.strip().split(" ; ")]


DAY = 86_400_000_000
INTEGERS = {
    "i8": pa.int8(),
    "i16": pa.int16(),
    "i32": pa.int32(),
    "i64": pa.int64(),
    "u8": pa.uint8(),
    "u16": pa.uint16(),
    "u32": pa.uint32(),
    "u64": pa.uint64(),
}
DECIMALS = {"d4": (4, 1), "d9": (9, 2), "d18": (18, 4), "d30": (30, 10)}

REALS = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.5, 0.1, 1.005, 127.5, 255.4]
REALS += [1e-5, 1e-4, 1e15, 1e16]
REALS += [2.0**31, -(2.0**31), 2.0**63, -(2.0**63), 3e38, math.inf, -math.inf, math.nan, -math.nan]
DAYS = [0, -1, 59, 10_956, 10_957, 11_016, 11_017, 18_321, 18_292, 18_627, 18_630, 19_782, -25_508]
WORDS = ["", " ", "a", "b", "ab", "aa", "abc", "A", "é", "É", "ß", "日本", "😀"]
WORDS += [",", "a,b", "%", "_"]
WORDS += ["e\u0301", "\u00a0", "\t", "\n", "1", "23", "'", "\\", "null", "a long run of ASCII text"]
ASCII_WORDS = [word for word in WORDS if word.isascii()]
PATTERN_PIECES = ["%", "%", "%", "_", "_", "a", "b", "ab", "é", ",", "日", "!%", "!_", "!!", "long"]
REGEXES = listed(r"a ; ^a ; b$ ; (a)(b)? ; [a-c]+ ; \d+ ; (\w+),(\w+) ; . ; x* ; é|(日) ; (?i)a")
NUMBER_TEXTS = listed("""
    0 ; 1 ; -1 ; +1 ; 007 ; 127 ; 128 ; -128 ; -129 ; 255 ; 256 ; 2147483648
    9223372036854775807 ; 9223372036854775808 ; -9223372036854775808 ; 18446744073709551615
    18446744073709551616 ; 1.5 ; 2.5 ; -2.5 ; .5 ; 5. ; 0.04 ; 0.05 ; 999.95 ; 1e2 ; 1E+2
    1.25e1 ; 1e-2 ; 1e400 ; -1e400 ; 1e-400 ; 1_000 ; 1__0 ; _1 ; 0x1f ; 0b11 ; 0x ; inf
    -Infinity ; nan ; NaN ; abc ; 1a ; 1,5 ; - ; + ; . ; e1 ; --1 ; true ; FALSE ; t ; f ; yes
    N
""")
NUMBER_TEXTS += ["", " ", " 12 ", "1 2", "\t3\n"]
TIME_TEXTS = listed("""
    2024-02-29 ; 2023-02-29 ; 2024-2-9 ; 2024/02/09 ; 2024 02 09 ; 2024-13-01 ; 2024-00-10
    20240229 ; 0001-01-01 ; 9999-12-31 ; 12345-01-01 ; 0044-03-15 (BC) ; -0001-01-01 ; abc
    2024-01 ; 2024-02-29 10:11:12 ; 2024-02-29T10:11:12 ; 2024-02-29 10:11 ; 2024-02-29 1:2:3
    2024-02-29 23:59:59.999999 ; 2024-02-29 10:11:12.5 ; 2024-02-29 10:11:12.1234567
    2024-02-29T10:11:12Z ; 2024-02-29 10:11:12 UTC ; 1969-12-31 23:59:59.25
    2024-02-29 10:11:12+00
""")
TIME_TEXTS += ["", " 2024-01-02"]
CLOCK_TEXTS = listed("""
    10:11:12 ; 1:2:3 ; 10:11 ; 23:59:59.999999 ; 24:00:00 ; 24:00:01 ; 10:60:00 ; 10
    10:11:12+05 ; abc
""")
INTERVAL_TEXTS = listed("""
    1 day ; -1 day ; 1 month ; 30 days ; 24 hours ; 1 year 2 months 3 days 04:05:06.7 ; 0 days
    -1 year -2 days -04:05:06 ; 1.5 days ; 1.5 months ; 2.5 years ; 1.5 weeks ; 90 minutes
    1 day ago ; 1d 2h ; 3 decades ; 100:00:00 ; 1.5 ms ; 7 us ; 14 months ; 1 quarter ; 400 days
    59.999999 seconds
""")


def make_table(seed, rows):
    rng = random.Random(seed)
    columns = {}

    def add(name, arrow_type, make, edges=(), twice=True):
        def value():
            if rng.random() < 0.08:
                return None
            return rng.choice(edges) if edges and rng.random() < 0.5 else make()

        first = [value() for _ in range(rows)]
        columns[name] = pa.array(first, arrow_type)
        if twice:
            second = [same if rng.random() < 0.15 else value() for same in first]
            columns[name + "b"] = pa.array(second, arrow_type)

    def up_to(low, high):
        """Short numbers are as likely as long ones."""
        bound = 2 ** rng.randint(1, max(-low, high).bit_length())
        return rng.randint(max(low, -bound), min(high, bound))

    def text(words, most):
        return "".join(rng.choices(words, k=rng.randint(0, most)))

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def some(make):
        return [maybe(make()) for _ in range(rng.randint(0, 4))]

    for name, arrow_type in INTEGERS.items():
        low = -(2 ** (arrow_type.bit_width - 1)) if name[0] == "i" else 0
        high = low + 2**arrow_type.bit_width - 1
        edges = [0, 1, 2, 5, low, low + 1, high, high - 1, -1 if low else 3]
        add(name, arrow_type, lambda low=low, high=high: up_to(low, high), edges)
    for name, (precision, scale) in DECIMALS.items():
        high = 10**precision - 1
        edges = [0, 1, -1, high, -high, 10**scale, 25 * 10 ** (scale - 1), -5 * 10 ** (scale - 1)]
        add(
            name,
            pa.decimal128(precision, scale),
            lambda high=high, scale=scale: Decimal(f"{up_to(-high, high)}e-{scale}"),
            [Decimal(f"{edge}e-{scale}") for edge in edges],
        )
    add("f32", pa.float32(), lambda: rng.uniform(-1, 1) * 10 ** rng.randint(-3, 6), REALS)
    add("f64", pa.float64(), lambda: rng.uniform(-1, 1) * 10 ** rng.randint(-3, 9), [*REALS, 1e308])
    add("real", pa.float64(), lambda: rng.uniform(-50, 50), [0.0, 0.5, 1.0, -2.5, 7.0])
    add("n", pa.int32(), lambda: rng.randint(-4, 8))
    add("flag", pa.bool_(), lambda: rng.random() < 0.5)

    add("s", pa.string(), lambda: text(WORDS, 6), WORDS)
    add("plain", pa.string(), lambda: text(ASCII_WORDS, 6), twice=False)
    add("word", pa.string(), lambda: rng.choice(WORDS))
    add("pattern", pa.string(), lambda: text(PATTERN_PIECES, 5), twice=False)
    add("regex", pa.string(), lambda: rng.choice(REGEXES), twice=False)
    add("bytes", pa.binary(), lambda: rng.randbytes(rng.randint(0, 5)), [b"", b"a'\\", b"\xff"])
    add("number_text", pa.string(), lambda: rng.choice(NUMBER_TEXTS), twice=False)
    add("time_text", pa.string(), lambda: rng.choice(TIME_TEXTS), twice=False)
    add("clock_text", pa.string(), lambda: rng.choice(CLOCK_TEXTS), twice=False)
    add("interval_text", pa.string(), lambda: rng.choice(INTERVAL_TEXTS))

    def micros():
        return rng.choice([0, DAY - 1, DAY // 2, rng.randrange(DAY), rng.randrange(86_400) * 10**6])

    def instant():
        return rng.choice([*DAYS, *rng.sample(range(-40_000, 40_000), 12)]) * DAY + micros()

    add("d", pa.date32(), lambda: rng.randint(-40_000, 40_000), DAYS)
    add("far", pa.date32(), lambda: up_to(-(10**7), 10**7), [-719_528, -719_163, 2_932_896])
    add("t", pa.time64("us"), micros)
    add("ts", pa.timestamp("us"), instant)
    add("tz", pa.timestamp("us", "UTC"), instant)

    record = pa.struct([("x", pa.int32()), ("y", pa.string())])
    add("ints", pa.list_(pa.int32()), lambda: some(lambda: rng.randint(0, 3)))
    add("words", pa.list_(pa.string()), lambda: some(lambda: rng.choice(WORDS)))
    add("reals", pa.list_(pa.float64()), lambda: some(lambda: rng.choice([0.0, 1.5, math.nan])))
    add("grid", pa.list_(pa.list_(pa.int32())), lambda: some(lambda: some(lambda: 7)))
    add("rec", record, lambda: {"x": maybe(rng.randint(0, 2)), "y": maybe(rng.choice(WORDS))})
    add(
        "dict",
        pa.map_(pa.string(), pa.int32()),
        lambda: [(key, maybe(len(key))) for key in rng.sample(WORDS[:8], rng.randint(0, 4))],
    )
    return pa.table({"id": range(rows), **columns})

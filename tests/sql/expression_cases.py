"""Expressions over the columns of expression_inputs.py, on which Weir and DuckDB must agree."""

from itertools import product

from tests.sql.expression_inputs import listed

INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
DECIMALS = ["d4", "d9", "d18", "d30"]
NUMBERS = [*INTEGERS, *DECIMALS, "f32", "f64"]
NESTED = ["ints", "words", "reals", "grid", "rec", "dict"]
COLUMNS = [*NUMBERS, "flag", "s", "bytes", "d", "t", "ts", "tz", "iv", *NESTED]
NUMBER_TYPES = listed("""
    TINYINT ; SMALLINT ; INTEGER ; BIGINT ; UTINYINT ; USMALLINT ; UINTEGER ; UBIGINT
    DECIMAL(4,1) ; DECIMAL(9,0) ; DECIMAL(18,6) ; DECIMAL(38,12) ; FLOAT ; DOUBLE ; BOOLEAN
""")
ORDERS = ["=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM"]
MIXED = [
    *[("i8", "i32"), ("i64", "i16"), ("u8", "i8"), ("u8", "i16"), ("u32", "i32"), ("u64", "i64")],
    *[("u16", "u64"), ("d4", "i8"), ("d9", "i32"), ("i64", "d9"), ("d4", "d18"), ("d30", "d9")],
    *[("f32", "i32"), ("f32", "f64"), ("d9", "f32"), ("f64", "i64"), ("d18", "f64")],
    *[("i8", "1"), ("i8", "1000"), ("7", "u16"), ("u8", "-1"), ("i64", "-1"), ("i32", "0")],
    *[("i32", "2.5"), ("d9", "2"), ("d9", "0.125"), ("f32", "1.5"), ("i32", "1e0")],
    *[("i32", "3000000000"), ("i16", "NULL")],
]
PAIRS = [(name, name + "b") for name in NUMBERS] + MIXED
UNITS = ["millennium", "century", "decade", "year", "quarter", "month", "week", "day"]
UNITS += ["hour", "minute", "second", "millisecond", "microsecond"]
PARTS = [*UNITS, "dayofweek", "isodow", "dayofyear", "isoyear", "yearweek", "era", "epoch"]


def each(template, *choices):
    """The template with every combination of the choices. A string holds several, with spaces."""
    lists = [choice.split() if isinstance(choice, str) else choice for choice in choices]
    return [template.format(*combination) for combination in product(*lists)]


LITERALS = listed("""
    1 ; -1 ; 2147483647 ; 2147483648 ; -2147483648 ; 9223372036854775807 ; -9223372036854775808
    9223372036854775808 ; 0.5 ; .5 ; 00.50 ; -1.50 ; 1. ; 1e3 ; 1.5e-7 ; 'a' ; true
    1.23456789012345678901234567890123456789012 ; 123456789012345678901234567890123456789012
    DATE '2024-02-29' ; TIMESTAMP '2024-02-29 10:11:12.5' ; INTERVAL 3 DAY
    INTERVAL '1 year 2 days' ; 7 / 2 ; -7 // 2 ; -7 % 2 ; 1 / 0 ; 1 // 0 ; 1 % 0 ; 2 ^ 10
    2147483647 + 1 ; 1.5 + '1'
""")

ARITHMETIC = [
    *each("{1[0]} {0} {1[1]}", "+ - * / // %", PAIRS),
    *each("{}({})", ["-", "+", "abs"], ["i8", "i16", "i32", "i64", *DECIMALS, "f32", "f64"]),
    *each("{1} {0} {1}b", "& | >>", "i8 i32 i64 u16 u64"),
    *each("{} << n", "i32 i64"),
    *listed("""
        abs(u8) ; xor(i32, i32b) ; ~i16 ; real ^ n ; i64::HUGEINT * i32 ; i64::HUGEINT // i32
        i64::HUGEINT % 10 ; i64::HUGEINT + d9 ; d9 * (1 - d4) * (1 + d4b) ; mod(i32, 7)
    """),
]

COMPARISONS = [
    *each("{1} {0} {1}b", ORDERS, [name for name in COLUMNS if name != "iv"]),
    *each("iv {} {}", ORDERS, ["INTERVAL 1 MONTH", "INTERVAL 1 DAY"]),
    *each("{1[0]} {0} {1[1]}", "= <", MIXED),
    *each(
        "{} {} {}", "d ts tz", "= < >=", ["ts", "'2000-02-29'", "TIMESTAMP '2000-02-29 12:00:00'"]
    ),
    *each("{} {} {}", ["f32", "f64"], "= < >", ["0", "'nan'", "'-inf'"]),
    *each("s {} {}", "= < >=", ["''", "'a'", "'é'", "'abc'"]),
    *each("{0}({1}, {1}b)", "greatest least nullif", "i32 u64 d9 flag s d ts ints rec"),
    *each("{} {}IN (0, 1, 2, 5, 127{})", NUMBERS, ["", "NOT "], ["", ", NULL"]),
    *listed("""
        flag = n ; n = number_text ; d = TIMESTAMP '2000-02-29' ; 2.0 >= i32
        n BETWEEN -1 AND nb ; greatest(i8, 1, NULL) ; least(i32, d9, 2) ; greatest(real, 0)
        nullif(n, 1.0) ; nullif(1, n) ; n IN (1) ; n IN (nb, 2) ; n IN (nb, 2, 3, 4, 5, 6)
        1 IN (n, nb) ; n IN (1.5, 2.0) ; n IN (NULL) ; s IN ('a', 'é')
        s IN ('', 'a', 'b', 'ab', '日本', sb) ; f64 IN ('nan', 'inf', -0.0, 1.5, 2.5)
        d IN ('1970-01-01', '2000-02-29', '2000-03-01', '2024-02-29', '1969-12-31')
        flag IN (true) ; iv IN ('30 days', '24 hours', '1 hour', '2 hours', '3 hours')
        ints IN ([], [1], [2], [3], [0]) ; ints = [1] ; rec = {'x': 1, 'y': 'a'} ; ints < reals
        row(n, s) < row(nb, sb)
    """),
]

LOGIC = [
    *each("{} {} {}", ["flag", "true", "NULL"], "AND OR", ["flagb", "false", "NULL", "n"]),
    *each("{} IS NULL", COLUMNS),
    *each("CASE WHEN flag THEN {0} WHEN n > 2 THEN {0}b END", COLUMNS),
    *each("coalesce({0}, {0}b)", COLUMNS),
    *each("coalesce({0[0]}, {0[1]})", MIXED),
    *listed("""
        NOT flag ; flag AND flagb AND n > 0 ; flag OR flagb OR n > 0 ; NOT (flag AND flagb)
        flag IS TRUE ; CASE n WHEN 1 THEN 'one' WHEN 2 THEN s ELSE 'many' END
        CASE WHEN flag THEN 1 ELSE i8 END
        CASE WHEN flag AND n > 0 OR flagb THEN 1.5 ELSE n END ; if(flag, d, ts)
        ifnull(s, 'none') ; CASE WHEN real > 0 THEN ln(real) END
        CASE WHEN n > 100 THEN 'x'::INTEGER ELSE 0 END ; coalesce(n, number_text::INTEGER)
        coalesce(NULL, 1, i8) ; coalesce(flag, n) ; coalesce(ints, reals)
        coalesce(rec, {'y': 'b', 'x': 1.5}) ; coalesce(ints, [])
    """),
]

CASTS = [
    *each("{}::{}", [*NUMBERS, "flag", "number_text"], NUMBER_TYPES),
    *each("TRY_CAST({} AS {})", "i64 d18 f64 number_text", ["TINYINT", "DECIMAL(4,1)", "FLOAT"]),
    *each("{}::VARCHAR", [*COLUMNS, "far"]),
    *each("time_text::{}", "DATE TIMESTAMP TIMESTAMPTZ"),
    *each("{}::{}", "d ts tz", "DATE TIMESTAMP TIMESTAMPTZ"),
    *listed("""
        clock_text::TIME ; ts::TIME ; far::VARCHAR::DATE ; far::TIMESTAMP
        iv::VARCHAR::INTERVAL ; s::INTERVAL ; bytes::VARCHAR::BLOB ; s::BLOB
        '2024-03-01T10:00:00+05:30'::TIMESTAMPTZ ; ints::DOUBLE[] ; ints::VARCHAR[]
        words::INTEGER[] ; TRY_CAST(words AS INTEGER[]) ; grid::BIGINT[][] ; [ts, NULL]::VARCHAR
        {'a b': [iv], 'c': rec}::VARCHAR ; row(n, s)::VARCHAR ; (d4 / 1000)::DECIMAL(3,3)
        NULL::DATE ; f64::VARCHAR::DOUBLE ; 'epoch'::DATE ; 0.1::FLOAT::VARCHAR
    """),
]

MATH = [
    *each("{}({})", "round trunc floor ceil sign", NUMBERS),
    *each("{}({}, {})", "round trunc", "i32 d9 d18 d30 real", "0 1 3 -1"),
    *each("{}({}, n)", "round trunc", "real i16::INTEGER"),
    *each(
        "{}(f64)", "sqrt cbrt exp ln log log2 log10 isnan isinf isfinite signbit degrees radians"
    ),
    *each("{}(f64)", "sin cos tan cot asin acos atan sinh cosh tanh asinh acosh atanh gamma"),
    *listed("""
        round(f64, 2) ; round(f32, 2) ; pow(f64, f64b) ; log(real, realb) ; atan2(f64, f64b)
        pi() ; sqrt(i32) ; ln(d9) ; gcd(i32, i32b) ; lcm(i32, i32b) ; factorial(abs(n) * 4)
    """),
]

STRINGS = [
    *each("{}({})", "length strlen lower upper trim ltrim rtrim reverse ascii unicode", "s plain"),
    *each("{}({})", "md5 sha1 sha256 hex", "s word bytes"),
    *each(
        "{}(s, {})", "contains starts_with ends_with strpos", ["word", "'a'", "'ab'", "''", "'é'"]
    ),
    *each("{}(s, word)", "trim ltrim rtrim"),
    *each("{}({}, n)", "left right substring repeat", "s plain"),
    *each("{}(s, n, word)", "lpad rpad"),
    *listed("""
        substring(s, abs(n), nb) ; substring(s, n, abs(nb)) ; s[n] ; s[n:nb] ; s[2:]
        substring('héllo', n) ; replace(s, word, wordb) ; translate(s, word || wordb, sb)
        split_part(s, word, n) ; split_part(s, ',', 2) ; string_split(s, coalesce(word, ','))
        contains(s, 'long run of ASCII') ; s || sb ; s || n ; d || '' ; bytes || bytesb
        concat(s, n, NULL, flag) ; concat_ws(word, s, n, sb) ; concat_ws('-', s)
        chr(abs(n) * 9000 + 65) ; hex(i64) ; octet_length(bytes) ; base64(bytes)
        from_base64(base64(bytes)) ; unhex(hex(bytes)) ; encode(s) ; decode(bytes)
        position('a' IN s)
    """),
]

PATTERNS = [
    *each(
        "s {} '{}'",
        ["LIKE", "NOT LIKE", "ILIKE"],
        [
            "",
            *[
                "%",
                "a",
                "a%",
                "%a",
                "%a%",
                "%ab%",
                "a%a",
                "%a%b%",
                "a%b%c",
                "_",
                "__",
                "a_",
                "_%_",
                "%_a",
                "%a_b%",
                "%é%",
                "%É_",
                "%long%text",
            ],
        ],
    ),
    *each("s {} pattern{}", "LIKE ILIKE", ["", " ESCAPE '!'"]),
    *each("{}(s, regex)", "regexp_matches regexp_full_match regexp_extract regexp_extract_all"),
    *each("regexp_{}(s, '(a)(b)?', {})", "extract extract_all", "0 1 2"),
    *each("regexp_{}(word, '[a,]')", "matches extract extract_all"),
    *each("regexp_matches(s, 'A.', '{}')", "i s l is"),
    *each("regexp_replace(s, regex, '<\\0>'{})", ["", ", 'g'", ", 'gi'"]),
    *listed(r"""
        regexp_extract(s, 'a', 1) ; regexp_replace(s, '(\w)(\w)', '\2\1', 'g')
        s SIMILAR TO 'a.*' ; regexp_split_to_array(s, coalesce(regex, ','))
        regexp_split_to_array(s, '\s+') ; regexp_extract(s, '(\w+),(\w+)', ['k', 'v'])
        regexp_escape(plain) ; 'abc' LIKE pattern
    """),
]

DATES = [
    *each("{}({})", PARTS, "d ts tz far"),
    *each("{}({})", "hour minute second millisecond microsecond epoch epoch_ms epoch_us", "t iv"),
    *each("{}(iv)", "decade year quarter month day"),
    *each("{}({})", "dayname monthname last_day epoch_ms epoch_us", "d ts tz"),
    *each("date_part('{}', ts)", "YEAR mon d dow doy hrs ms us"),
    *each("date_trunc('{}', {})", [*UNITS, "isoyear", "dow"], "d ts tz"),
    *each("date_diff('{0}', {1}, {1}b)", [*UNITS, "isoyear"], "d ts"),
    *each("time_bucket(INTERVAL {}, {})", ["15 MINUTE", "7 DAY", "3 MONTH"], "d ts"),
    *each("{} {} iv", "d ts tz t ivb", "+ -"),
    *each("to_{}(n)", "centuries decades years quarters months weeks days hours minutes"),
    *each(
        "strftime({}, '%{}')", ["ts"], [*"aAbBcdfgGhHIjmMnpSuUVwWxXyYz%", "-d", "-m", "-H", "-j"]
    ),
    *each(
        "strptime(strftime(ts, '{0}'), '{0}')",
        ["%Y-%m-%d %H:%M:%S.%f", "%d/%m/%y %I:%M %p", "%a, %-d %B %Y", "%Y%m%d", "%Y %j", "%b %Y"],
    ),
    *each("strptime(strftime(d, '{0}'), '{0}')", ["%G-%V-%u", "%Y %U %w", "%Y %W %w"]),
    *each("{}(time_text, '{}')", "strptime try_strptime", ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S"]),
    *listed("""
        extract(month FROM d) ; epoch_ns(ts) ; date_diff('minute', t, tb)
        date_diff('day', d, ts) ; d + n ; n + d ; d - n ; d - db ; far + i32 ; d + t ; iv + ts
        ts - tsb ; tz - tzb ; ts - d ; -iv ; iv * n ; n * iv ; iv * real ; iv / n ; iv / real
        ts + '1 day' ; age(ts, tsb) ; d + INTERVAL (n) MONTH ; date_add(d, iv)
        to_seconds(real) ; to_milliseconds(real) ; to_microseconds(i32)
        make_date(2020 + n, nb, 29) ; make_date(i16) ; make_time(n, nb, abs(real))
        make_timestamp(2024, 2, 25 + n, nb, 30, abs(real)) ; make_timestamp(i32) ; epoch_ms(i32)
        to_timestamp(real * 1e7) ; to_timestamp(i32) ; strftime(d, 'é %Y') ; strftime('%Y', far)
        strftime(tz, '%H %Z') ; try_strptime(time_text, ['%Y/%m/%d', '%Y%m%d', '%x'])
        strptime('2024-03-01 10:00 -0530', '%Y-%m-%d %H:%M %z')
    """),
]

COLLECTIONS = [
    *each("{}[{}]", "ints words grid", ["n", "1", "-1", "n:nb", "2:"]),
    *each("{}({})", "len list_sort list_reverse list_min list_max", "ints words grid"),
    *each("{}(ints, {})", "list_contains list_position", ["n", "1", "1.0", "NULL"]),
    *each("[{0}, {0}b]", COLUMNS),
    *each("{}(dict)", "map_keys map_values cardinality"),
    *each("{}(dict, word)", "map_extract map_contains"),
    *listed("""
        [n, 1.5, NULL] ; [10, 20, 30][n] ; list_contains(words, word)
        list_contains(reals, f64) ; list_contains([1, 2], n) ; ints || intsb
        list_concat(ints, reals) ; list_append(ints, n) ; list_prepend(s, words) ; flatten(grid)
        list_sort(list_distinct(ints)) ; array_to_string(words, ', ')
        array_to_string(ints, '') ; range(n) ; range(n, nb) ; generate_series(n, nb, -2) ; rec.x
        rec.Y ; rec['y'] ; {'a': n, 'b': 'text', 'c': ints} ; struct_pack(a := rec).a.x
        [rec, recb][2].y ; dict['a'] ; dict[word] ; map([n, 9], [s, sb]) ; map(ints, intsb)
        row(n, s)[2]
    """),
]

FAMILIES = {
    "literals": LITERALS,
    "arithmetic": ARITHMETIC,
    "comparisons": COMPARISONS,
    "logic": LOGIC,
    "casts": CASTS,
    "math": MATH,
    "strings": STRINGS,
    "patterns": PATTERNS,
    "dates": DATES,
    "collections": COLLECTIONS,
}

# For these, only the rows that meet a condition: in the others Weir differs as its manual says.
ONLY_WHERE = {
    "u64 * i64": "abs(u64::DOUBLE * i64) < 1e38",
    **dict.fromkeys(["d30 / d9", "d30 // d9", "d30::DOUBLE"], "abs(d30) < 1e15"),
    **dict.fromkeys(["d30 / d30b", "d30 // d30b"], "abs(d30) < 1e15 AND abs(d30b) < 1e15"),
    "far + i32": "far <> '1969-12-31'",
    **dict.fromkeys(["f32::DECIMAL(18,6)", "f32::DECIMAL(38,12)"], "f32 = 0"),
    **dict.fromkeys(["f32::VARCHAR", "[f32, f32b]"], "f32 IN (0, 0.1, 1e16, 'inf') AND f32b = f32"),
    **dict.fromkeys(["f64::TINYINT", "TRY_CAST(f64 AS TINYINT)"], "round(f64) <> 128"),
    "f32::TINYINT": "round(f32) <> 128",
    "round(i32, -1)": "i32 BETWEEN -2e9 AND 2e9",
    "atanh(f64)": "f64 <> -1",
    "epoch(tz)": "microsecond(tz) % 500000 = 0",
    "tz - tzb": "microsecond(tz) % 1000 = 0 AND microsecond(tzb) % 1000 = 0",
    **dict.fromkeys(["tz + iv", "tz - iv"], "month(iv) + year(iv) = 0 OR day(iv) = 0"),
}

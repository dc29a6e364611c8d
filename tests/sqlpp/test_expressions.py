"""Each line of a table is an expression and its value as JSON, or `missing`."""
# ruff: noqa: E501

import json

import pytest

OPERATORS = r"""
2 * 3 ^ 2 => 36
-2 ^ 2 => 4
7 / 2 + -7 % 4 => 0.5
9223372036854775806 + 1 => 9223372036854775807
9223372036854775807 + 1 => 9223372036854775808.0
1.5 + 1.5 => 3
1 + "1" => null
null + missing => missing
"a" || 'b''c' || "\u00e9" => "ab'c\u00e9"
[1 < "a", 1 = "1", 1 = true, 1 = 1.0, [] < {}] => [true, false, false, true, true]
[[1, null] = [1, null], [1, null] = [2, null], {"b": 1} > {"a": 9}] => [null, false, true]
[false AND null, null AND true, null OR 1, NOT null, NOT ""] => [false, null, true, null, true]
[TYPE(null AND missing), TYPE(missing OR null)] => ["missing", "null"]
missing IS NOT NULL => missing
[missing IS MISSING, null IS VALUED, null IS UNKNOWN, 0 IS KNOWN] => [true, false, true, true]
[null IS DISTINCT FROM null, null IS DISTINCT FROM missing] => [false, true]
[2 BETWEEN 2 AND 3, 4 NOT BETWEEN 2 AND 3] => [true, true]
[1 IN [2, null], 2 IN [2, null], null IN [], 1 IN 1, 1 NOT IN [2]] => [null, true, false, null, true]
[1 IN [2, 3, 4, 5, 6, 7, 8, true], 1 IN [2, 3, 4, 5, 6, 7, 8, null]] => [false, null]
3 WITHIN {"a": [{"b": 3}]} => true
["a\nb" LIKE "a_b", "abab" LIKE "%ab", "Ab" LIKE "a%", "ab" NOT LIKE "a"] => [true, true, false, true]
["5%" LIKE "5\\%", "5x" LIKE "5!%" ESCAPE "!"] => [true, false]
[EXISTS [], EXISTS [0]] => [false, true]
null.a => missing
[{"Ab": 1}.`aB`i, {"a": 2}.["A"]i, [1, 2][-1], [1][0.5]] => [1, 2, 2, null]
[[1, 2, 3][1:], [1, 2, 3][:-1]] => [[2, 3], [1, 2]]
[1, 2][0:3] => missing
[{"a": 1}, {}][*].a => [1, null]
[{"a": [1, 2]}, {}, {"a": 3}][].a => [1, 2, 3]
{"a": missing, null: 1, "b" || "c": [missing]} => {"bc": [null]}
{1: 1} => null
[CASE 2 WHEN 1 THEN "a" WHEN 2 THEN "b" END, CASE WHEN 0 THEN 1 END] => ["b", null]
[EVERY v IN [] SATISFIES v END, ANY AND EVERY v IN [] SATISFIES v END] => [true, false]
ANY v WITHIN [[1, [7]]] SATISFIES v = 7 END => true
ARRAY [i, a + b] FOR i:a IN [1, 2, 3], b IN [10, 20] END => [[0, 11], [1, 22]]
FIRST v FOR v IN [1, 2] WHEN v > 2 END => missing
OBJECT UPPER(n):v FOR n:v IN {"a": 1, "b": 2} WHEN v > 1 END => {"B": 2}
ARRAY v FOR v IN "text" END => null
[ADD(1, 2, 3), NEG(1), LE(1, 1), IS_NOT_NULL(1)] => [6, -1, true, true]
"""
UNKNOWNS_AND_TYPES = r"""
IFNULL(missing, 1) => missing
[IF_MISSING(missing, null, 1), COALESCE(null, missing, 2), NVL2(null, 1, 2)] => [null, 2, 2]
[NULLIF(1, 1), NANIF(1, 2), POSINFIF(1, 1)] => [null, 1, "+Infinity"]
[IFNAN(NAN(), missing, 3), IFINF("a", 1)] => [3, null]
[GREATEST(null, 1, "a"), LEAST(missing, 2, 3), DECODE(null, 1, "a", null, "b")] => ["a", 2, "b"]
[TO_NUMBER("1e2"), TONUMBER(" 1"), TONUM("1_0"), TONUM(true)] => [100, null, null, 1]
[TO_STRING(1e-7), TOSTRING([]), TO_ATOM([{"a": 5}]), TO_ARRAY(1)] => ["0.0000001", null, 5, [1]]
[IS_ATOM("a"), ISNUMBER(true), IS_OBJECT(null), TO_BOOLEAN({})] => [true, false, null, false]
"""
NUMBERS = r"""
[ROUND(2.5), ROUND(3.5), ROUND_NEAREST(-2.5), ROUND(1250, -2)] => [2, 4, -3, 1200]
[TRUNC(-1.79, 1), CEIL(1.1), FLOOR(-1.1), ABS(-3), SIGN(-0.1)] => [-1.7, 2, -2, 3, -1]
[SQRT(-1), LN(0), LOG(1000), POWER(2, 10), EXP(1000)] => ["NaN", "-Infinity", 3, 1024, "+Infinity"]
[IDIV(-7.9, 2), IMOD(-7, 2), DEGREES(PI()), ATAN2(0, 1)] => [-3, -1, 180, 0]
[BITAND(12, 10), BITOR(12, 10), BITXOR(12, 10), BITNOT(0)] => [8, 14, 6, -1]
[BITSHIFT(-1, -60), BITSHIFT(1, -1, true)] => [15, -9223372036854775808]
[BITSET(0, [1, 3]), BITCLEAR(7, 2), BITTEST(1, [1, 2], true), BITSET(0, 65)] => [5, 5, false, null]
"""
STRINGS = r"""
[LENGTH("né"), MB_LENGTH("né"), POSITION("éa", "a"), MB_POS1("éa", "a")] => [3, 2, 2, 2]
[SUBSTR("hull", -2), SUBSTR("hull", 4), SUBSTR1("hull", 0, 9)] => ["ll", null, "hull"]
[TITLE("high SEAS"), UPPER("straße"), REVERSE("ab")] => ["High Seas", "STRA\u00dfE", "ba"]
[TRIM("xyax", "xy"), LPAD("a", 4, "xy"), RPAD("abc", 2)] => ["a", "xyxa", "ab"]
[SPLIT(" a  b"), SPLIT("a,,b", ","), SUFFIXES("ab")] => [["a", "b"], ["a", "", "b"], ["ab", "b"]]
[CONCAT2("-", "a", ["b", "c"]), REPLACE("aaa", "a", "b", 2)] => ["a-b-c", "bba"]
[URLENCODE("a b&é"), URLDECODE("a+b%26"), REPEAT("ab", 2)] => ["a+b%26%C3%A9", "a b&", "abab"]
MASK("4111222233334444", {"mask": "    xxxxxxxx    "}) => "4111xxxxxxxx4444"
[REGEXP_LIKE("ax", "a|b"), REGEXP_CONTAINS("a1", "\\d"), REGEXP_POSITION("a", "b")] => [true, true, -1]
[REGEXP_MATCHES("a1b22", "(\\d)+"), REGEXP_SPLIT("ab", ",")] => [["1", "22"], []]
[REGEXP_REPLACE("aa", "(a)", "$1", 1), REGEXP_REPLACE("é", "x*", "-")] => ["$1a", "-\u00e9-"]
ARRAY_SORT(TOKENS({"k": "Two words", "n": 1}, {"case": "lower"})) => [1, "k", "n", "two", "words"]
[CONTAINS_TOKEN("a b", "b"), CONTAINS_TOKEN_LIKE("keel haul", "ha%")] => [true, true]
"""
CONTAINERS = r"""
ARRAY_SORT([{}, [], "", 0, NAN(), false, null]) => [null, false, "NaN", 0, "", [], {}]
[ARRAY_SUM([]), ARRAY_AVG([1, "a", 2]), ARRAY_COUNT([1, null]), ARRAY_MIN([null, 2])] => [0, 1.5, 1, 2]
[ARRAY_CONTAINS([null], null), ARRAY_POS([1], true), ARRAY_PUT([1], 1, 2)] => [null, -1, [1, 2]]
[ARRAY_PREPEND(1, null, [2]), ARRAY_INSERT([1, 2], -1, 9)] => [[1, null, 2], [1, 9, 2]]
[ARRAY_MOVE([1, 2, 3], 0, -1), ARRAY_SWAP([1], 0, 1)] => [[2, 3, 1], null]
[ARRAY_RANGE(5, 0, -2), ARRAY_FLATTEN([[1, [2]]], 1)] => [[5, 3, 1], [1, [2]]]
[ARRAY_EXCEPT([1, 1, 2], [2]), ARRAY_REMOVE([1, 2, 1], 1)] => [[1, 1], [2]]
[ARRAY_INTERSECT([1, null], [null, 1]), ARRAY_SYMDIFFN([1], [1], [1, 2])] => [[1], [1, 2]]
[ARRAY_DISTINCT([1, true, 1.0]), ARRAY_REPLACE([1, 1], 1, 2, 1)] => [[1, true], [2, 1]]
OBJECT_PAIRS({"b": 1, "a": 2}) => [{"name": "a", "val": 2}, {"name": "b", "val": 1}]
[OBJECT_ADD({"a": 1}, "a", 2), OBJECT_PUT({"a": 1}, "a", missing)] => [{"a": 1}, {}]
OBJECT_RENAME(OBJECT_CONCAT({"a": 1}, {"a": 2}), "a", "b") => {"b": 2}
[OBJECT_UNWRAP({"a": 1}), OBJECT_FIELD({"a": {"b": [4]}}, "a.b[0]")] => [1, 4]
OBJECT_PATHS({"a": [{"b": 1}]}) => ["a", "a[0].b"]
OBJECT_FILTER({"x": {"id": 1, "n": 2}}, {"pattern": "id$"}) => {"x": {"id": 1}}
ENCODE_JSON({"b": 1e21, "a": 2.0}) => "{\"a\":2,\"b\":1000000000000000000000}"
[DECODE_JSON("{"), BASE64("a"), BASE64_DECODE("WzFd"), LEN(-1.5)] => [null, "ImEi", [1], 4]
HASHBYTES("abc", "md4") => "a448017aaf21d8525fc10ae87aa6729d"
HASHBYTES("123456789", {"algorithm": "crc32", "polynomial": "Castagnoli"}) => "e3069283"
"""
DATES = r"""
[MILLIS("1970-01-02"), MILLIS("1970/01/01 01:00:00.5+01"), MILLIS("2021-02-30")] => [86400000, 500, null]
[MILLIS_TO_STR(120), MILLIS_TO_UTC(0, "1111-11-11")] => ["1970-01-01T00:00:00.12Z", "1970-01-01"]
MILLIS_TO_TZ(1720000000000, "Europe/Paris") => "2024-07-03T11:46:40+02:00"
[MILLIS_TO_TZ(0, "../zones"), STR_TO_UTC("2020-01-01 00:30:00+0100")] => [null, "2019-12-31 23:30:00Z"]
DATE_FORMAT_STR("2024-03-05T15:04:00Z", "%-d %^b %Y %I%P") => "5 MAR 2024 03pm"
DATE_FORMAT_STR("2024-03-05T15:04:00Z", "Day DD/MM/YY HH:mm") => "Tuesday 05/03/24 03:04"
DATE_FORMAT_STR("05.03.2024", "DD.MM.YYYY", "Jan 2, 2006") => "Mar 5, 2024"
DATE_ADD_STR("2021-01-31", 1, "month") => "2021-03-03"
DATE_ADD_STR("2021-02-28", 1, "calendar_month") => "2021-03-31"
DATE_DIFF_STR("2021-01-02T00:00:01+09:00", "2021-01-01T23:59:59Z", "day") => 1
[DATE_DIFF_MILLIS(0, 86400000 * 13, "week"), DATE_DIFF_ABS_STR("2020-12-31", "2021-01-01", "year")] => [-1, 1]
[DATE_TRUNC_STR("2026-01-01", "week"), DATE_TRUNC_STR("2026-05-09", "quarter")] => ["2025-12-28", "2026-04-01"]
[DATE_PART_STR("2027-01-01", "iso_year"), WEEKDAY_MILLIS(0)] => [2026, "Thursday"]
DATE_RANGE_STR("2020-01-05", "2020-01-01", "day", -2) => ["2020-01-05", "2020-01-03"]
[DURATION_TO_STR(3723500000000), STR_TO_DURATION("-1.5ms")] => ["1h2m3.5s", -1500000]
"""
TABLES = OPERATORS + UNKNOWNS_AND_TYPES + NUMBERS + STRINGS + CONTAINERS + DATES


@pytest.mark.parametrize("line", [line for line in TABLES.splitlines() if line])
def test_an_expression_has_its_value(sim, line):
    expression, expected = line.split(" => ")
    [row] = sim.query(f"SELECT {expression} AS v")
    # As text, so that 1, 1.0 and true differ.
    assert json.dumps(row) == json.dumps(
        {} if expected == "missing" else {"v": json.loads(expected)}
    )


def test_the_clock_is_the_simulations(sim):
    sim.advance("90.25s")
    [row] = sim.query('SELECT RAW [NOW_STR(), CLOCK_MILLIS(), NOW_TZ("Asia/Tokyo", "hh:mm")]')
    assert row == ["2026-01-01T00:01:30.25Z", 1767225690250, "09:01"]


def test_chance_follows_the_seed(sim):
    def draw(seed):
        return type(sim)(seed=seed).query("SELECT UUID() u, RANDOM() r FROM [1, 2] n").rows

    assert draw(1) == draw(1) != draw(2)
    assert draw(1)[0] != draw(1)[1]


def test_division_by_zero_and_bad_dates_warn_and_give_null(sim):
    result = sim.query('SELECT RAW [1 / 0, MILLIS("soon")]')
    assert result.rows == [[None, None]]
    assert ["Division" in result.warnings[0], "'soon'" in result.warnings[1]] == [True, True]

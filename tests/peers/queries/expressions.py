"""Random typed expressions. In a template, `<type>` stands for an expression and `<a|b>` for one of the choices."""

import random
import re
from dataclasses import dataclass

from tables import COLUMNS, TEXTS

SCALAR_TYPES = ["int", "double", "decimal", "text", "bool", "date", "timestamp"]
VALUE_TYPES = [*SCALAR_TYPES, "ints", "texts", "struct"]
PLACEHOLDER = re.compile(r"<([^<> ][^<>]*)>")
COMPARISON = "<=|!=|lt|le|gt|ge|is distinct from|is not distinct from>"
SYMBOLS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNIT = "<year|quarter|month|week|day|hour|minute|second>"
PATTERN = r"'<[a-c]+|\d+|^(\w)(.)|(\S+) (\S+)|^[^,]*,|b*|(a)?b|.$>'"
SMALL = "<0|1|2|3|5|-1|-2|-7>"

LITERALS = {
    "int": ["<0|1|2|3|7|25|(-1)|(-5)>"],
    "double": ["<0.5|2|1e3|(-0.25)|0>::double"],
    "decimal": ["<1.5|0.25|10.00|(-3.125)|0.0>"],
    "text": ["'" + text.replace("'", "''") + "'::varchar" for text in TEXTS],
    "bool": ["<true|false>"],
    "date": ["date '<2024-01-31|2023-12-25|2024-02-29|1969-12-31>'"],
    "timestamp": ["timestamp '<2024-01-01 00:00:00|2023-12-31 23:59:59.999|2024-02-10 12:30:00>'"],
    "interval": [f"(interval <1|2|13|90> {UNIT})", "interval '<1 day 02:00:00|-3 months|1.5 hours|1 year 2 days>'"],
    "ints": ["[<1|2>, <3|null>]::bigint[]"],
    "texts": ["['a', <'b'|null>]"],
    "struct": ["{'size': 1::bigint, 'label': 'a'}"],
}

# The templates that give each type. They do not fail on the values of the tables.
TEMPLATES = {
    "int": [
        "(<int> <+|-> <int>)",
        "(<int> % 100 * <2|3|(-4)>)",
        "(<int> <//|%> nullif(<int>, 0))",
        "(<int> <//|%> <2|7|(-3)>)",
        "(-<int>)",
        "<abs|sign>(<int>)::bigint",
        "round(<int>, <0|-1>)",
        "(<int> & <int>)",
        "gcd(<int>, <int>)",
        "<length|strlen|ascii>(<text>)",
        "strpos(<text>, <text>)",
        "try_cast(<text> as <integer|bigint|smallint>)::bigint",
        "try_cast(<number> as <integer|tinyint>)::bigint",
        "<bool>::integer",
        "<year|quarter|month|week|day|dayofweek|isodow|dayofyear|isoyear|yearweek|century|decade>(<time>)",
        "extract(<hour|minute|second|millisecond|dow|year> from <timestamp>)",
        f"<date_diff|date_sub>('{UNIT}', <time>, <time>)",
        "(<date> - <date>)",
        "len(<list>)",
        f"(<ints>)[{SMALL}]",
        "list_position(<ints>, <int>)",
        "<list_min|list_max|list_count|list_last>(<ints>)",
        "(<struct>).size",
    ],
    "double": [
        "(<double> <+|-|*> <number>)",
        "(<number> / nullif(<number>, 0))",
        "(<double> % <2|0.75>)",
        "<abs|floor|ceil|round|trunc|sin|atan|radians>(<double>)",
        "round(<number>::double, <1|2|-1>)",
        "<sqrt|ln|log10|log2>(abs(<number>) + 1)",
        "pow(<double>, 2)",
        "<number>::double",
        "try_cast(<text> as double)",
        "epoch(<time>)",
        "epoch(<timestamp> - <timestamp>)",
    ],
    "decimal": [
        "(<decimal> <+|-> <exact>)",
        "(<decimal> * <2|1.25|0.1>)",
        "(try_cast(<decimal> as decimal(7, 2)) * try_cast(<exact> as decimal(5, 1)))",
        "(<decimal> % <3|0.7>)",
        "<abs|floor|ceil|round|trunc>(<decimal>)",
        "round(<decimal>, <1|2|5|-1>)",
        "try_cast(<number> as decimal(<4, 1|12, 4|30, 2>))",
        "try_cast(<text> as decimal(6, 1))",
    ],
    "text": [
        "<upper|lower|trim|ltrim|rtrim|reverse|md5|hex>(<text>)",
        "<trim|ltrim|rtrim>(<text>, 'ab ')",
        "(<text> || <scalar>)",
        "('#' || <int> + 1 || 2 * <int>)",
        "printf('%03d %.1f %-4s', <int>::bigint, <double>, <text>)",
        "concat(<text>, <scalar>, <text>)",
        "concat_ws('-', <text>, <scalar>)",
        "<value>::varchar",
        "<interval>::varchar",
        f"substring(<text>, {SMALL}, {SMALL})",
        f"substring(<text> from {SMALL})",
        "<left|right>(<text>, <int> % 9)",
        f"(<text>)[{SMALL}:{SMALL}]",
        f"<lpad|rpad>(<text>, {SMALL}, '<*|éx>')",
        f"repeat(<text>, {SMALL})",
        "replace(<text>, <text>, '<x|>')",
        "translate(<text>, 'abé', 'Xy')",
        f"split_part(<text>, '<,| |a|>', {SMALL})",
        f"regexp_extract(<text>, {PATTERN}, <0|1>)",
        f"regexp_replace(<text>, {PATTERN}, '<_|[\\0]>'<|, 'g'|, 'i'>)",
        r"regexp_extract(<text>, '^(\D*)(\d+)', ['name', 'number']).<name|number>",
        "strftime(<time>, '<%Y/%m/%d|%-d %b %y|%A %H:%M:%S.%g|%j %U %W %I%p>')",
        "<dayname|monthname>(<date>)",
        f"(<texts>)[{SMALL}]",
        "array_to_string(<list>, '+')",
        "(<struct>).label",
    ],
    "bool": [
        *(f"(<{name}> {COMPARISON} <{name}>)" for name in ["int", "int", "number", "exact", "text", "time", "bool"]),
        f"(<ints> {COMPARISON} <ints>)",
        f"(<interval> {COMPARISON} <interval>)",
        "(<bool> <and|or> <bool>)",
        "(<bool> <and|or> <bool> <and|or> <bool>)",
        "(not <bool>)",
        "(<value> is <null|not null>)",
        "(<bool> is <true|not true|false|not false>)",
        "(<int> <in|not in> (1, 2, <3|null|2.5>))",
        "(<int> <in|not in> (<int>, <int>))",
        f"(<int> in ({', '.join(map(str, range(0, 40, 2)))}))",
        "(<text> <in|not in> ('a', 'ab', <''|null>))",
        "(<number> <between|not between> <number> and <number>)",
        "(<date> between '2023-12-01' and '2024-01-31')",
        "(<text> <like|not like|ilike> '<a%|%b|%a%b%|_|__%|%é%|_b%|%_c|a_b|%>')",
        "(<text> like <text>)",
        "(<text> like '%!<%|_>%' escape '!')",
        "<contains|starts_with|ends_with>(<text>, <text>)",
        f"<regexp_matches|regexp_full_match>(<text>, {PATTERN})",
        "list_contains(<ints>, <int>)",
        "<list_has_any|list_has_all>(<ints>, <ints>)",
        "try_cast(<text> as boolean)",
    ],
    "date": [
        "(<date> <+|-> (<int> % 1000)::integer)",
        "<timestamp>::date",
        "last_day(<time>)",
        "try_cast(<text> as date)",
        "make_date(2024, abs(<int>) % 12 + 1, 28)",
    ],
    "timestamp": [
        "(<time> <+|-> <interval>)",
        f"date_trunc('{UNIT}', <time>)",
        "time_bucket(interval <5|7> <minute|day|month>, <timestamp>)",
        "try_cast(<text> as timestamp)",
        "try_strptime(<text>, '%Y-%m-%d')",
        "try_strptime(strftime(<timestamp>, '%d/%b/%Y:%H:%M:%S'), '%d/%b/%Y:%H:%M:%S')",
        "epoch_ms(epoch_ms(<timestamp>))",
    ],
    "interval": ["(<timestamp> - <timestamp>)", "(<interval> <+|-> <interval>)", "(interval (<int> % 50) day)"],
    "ints": [
        "[<int>, <int>]::bigint[]",
        "<list_sort|list_reverse_sort|list_reverse>(<ints>)",
        "list_sort(list_distinct(<ints>))",
        "list_concat(<ints>, <ints>)",
        "list_append(<ints>, <int>::bigint)",
        f"(<ints>)[{SMALL}:{SMALL}]",
        "<range|generate_series>(<int> % 4, 5)",
    ],
    "texts": [
        "string_split(<text>, '<,| |>')",
        f"<regexp_extract_all|regexp_split_to_array>(<text>, {PATTERN})",
        "list_sort(<texts>)",
        "<ints>::varchar[]",
    ],
    "struct": ["{'size': <int>::bigint, 'label': <text>}"],
}

GENERIC_TEMPLATES = [
    "(case when <bool> then <T> else <T> end)",
    "(case when <bool> then <T> when <bool> then <T> end)",
    "(case <int> when 1 then <T> when 2 then null else <T> end)",
    "coalesce(<T>, <T>)",
]
SCALAR_TEMPLATES = ["nullif(<T>, <T>)", "<greatest|least>(<T>, <T>)"]

# Expressions that fail on some rows, in which case both engines must fail.
FALLIBLE_TEMPLATES = [
    "(<int> * <100000000|9223372036854775807>)",
    "(<int> <//|%> <int>)",
    "cast(<text> as <bigint|double|date|boolean>)",
    "cast(<number> as <decimal(3, 1)|tinyint>)",
]

TYPE_GROUPS = {
    "exact": ["int", "decimal"],
    "number": ["int", "double", "decimal"],
    "time": ["date", "timestamp"],
    "list": ["ints", "texts"],
    "scalar": SCALAR_TYPES,
    "value": VALUE_TYPES,
}


@dataclass(frozen=True)
class ExpressionGenerator:
    """Generates expressions over the tables that have `aliases`."""

    rng: random.Random
    aliases: tuple[str, ...]

    def create_expression(self, type_name: str, depth: int) -> str:
        """Returns an expression of a type or group of types, with at most `depth` levels of templates."""
        sql_type = self.rng.choice(TYPE_GROUPS.get(type_name, [type_name]))
        if depth > 0 and self.rng.random() < 0.75:
            templates = TEMPLATES[sql_type]
            if self.rng.random() < 0.15:
                templates = GENERIC_TEMPLATES + (SCALAR_TEMPLATES if sql_type in SCALAR_TYPES else [])
            return self.fill_template(self.rng.choice(templates).replace("<T>", f"<{sql_type}>"), depth - 1)
        names = [column.name for column in COLUMNS if column.sql_type == sql_type]
        if names and self.rng.random() < 0.8:
            return f"{self.rng.choice(self.aliases)}.{self.rng.choice(names)}"
        return f"({self.fill_template(self.rng.choice(LITERALS[sql_type]), 0)})"

    def fill_template(self, template: str, depth: int) -> str:
        """Replaces each placeholder of `template` with a choice, or an expression of at most `depth` levels."""

        def replace_placeholder(match: re.Match[str]) -> str:
            if "|" not in match[1]:
                return self.create_expression(match[1], depth)
            choice = self.rng.choice(match[1].split("|"))
            return SYMBOLS.get(choice, choice)

        return PLACEHOLDER.sub(replace_placeholder, template)

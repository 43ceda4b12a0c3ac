"""Random queries whose rows are determined: a query with `limit` or a compared order has a total order."""

import random
from dataclasses import dataclass

from expressions import COMPARISON, FALLIBLE_TEMPLATES, ExpressionGenerator
from tables import ROW_COUNTS

# Only those whose results are exact, and so can be compared in `having`, are in EXACT_AGGREGATES.
EXACT_AGGREGATES = ["count(*)", "count(<|distinct ><scalar>)", "sum(<|distinct ><exact>)", "<min|max>(<exact>)"]
AGGREGATES = [
    *EXACT_AGGREGATES,
    "<sum|avg>(<|distinct ><number>)",
    "<min|max>(<value>)",
    "<stddev|stddev_pop|var_samp|var_pop>(<number>)",
    "<bool_and|bool_or|count_if>(<bool>)",
    "median(<|distinct ><number>)",
    "<quantile_cont|quantile_disc>(<number>, <0|0.25|0.7|1|[0.1, 0.9]>)",
    "<arg_min|arg_max>(<value>, ROW_KEY)",
    "list(<scalar> order by a.<k|s|x|d|flag> <asc|desc> <|nulls first>, ROW_KEY)",
    "string_agg(<text>, '<,|>' order by ROW_KEY <asc|desc>)",
]
KEY_TYPES = ["int", "text", "bool", "date", "decimal", "ints"]
JOIN_KEYS = ["k", "k", "n", "tag", "s", "flag", "id"]


@dataclass(frozen=True)
class Query:
    """`is_ordered` is true if the order of the rows is part of the result."""

    text: str
    is_ordered: bool = False


@dataclass(frozen=True)
class QueryGenerator:
    """Generates queries from `rng`."""

    rng: random.Random

    def create_query(self) -> Query:
        creators = [self.create_projection, self.create_aggregation, self.create_composition, self.create_fallible]
        return self.rng.choices(creators, [45, 35, 18, 2])[0]()

    def choose_table(self) -> str:
        return f"'{self.rng.choice(list(ROW_COUNTS))}'"

    def fill_template(self, template: str, aliases: tuple[str, ...], depth: int = 1) -> str:
        return ExpressionGenerator(self.rng, aliases).fill_template(template, depth)

    def create_source(self) -> tuple[str, tuple[str, ...]]:
        """Returns `from … where …`, and the aliases that it brings into scope."""
        text = f"from {self.choose_table()} a"
        aliases: tuple[str, ...] = ("a",)
        for alias in "bc"[: self.rng.choices([0, 1, 2], [6, 3, 1])[0]]:
            kind = self.rng.choice(["inner", "inner", "left", "right", "full", "semi", "anti"])
            key = self.rng.choice(JOIN_KEYS)
            condition = f"{self.rng.choice(aliases)}.{key} = {alias}.{key}"
            if self.rng.random() < 0.4:
                condition += self.fill_template(" and <bool>", (*aliases, alias))
            table = self.choose_table() if alias == "b" else "'sizes.parquet'"
            text += f" {kind} join {table} {alias} on {condition}"
            aliases += () if kind in ("semi", "anti") else (alias,)
        if self.rng.random() < 0.5:
            text += f" where {self.create_condition(aliases)}"
        return text, aliases

    def create_condition(self, aliases: tuple[str, ...]) -> str:
        if self.rng.random() < 0.75:
            return self.fill_template(self.rng.choice(["<bool>", "<bool> <and|or> <bool>"]), aliases, 2)
        type_name = self.rng.choice(["int", "text", "date"])
        is_scalar = self.rng.random() < 0.5
        item = f"<min|max>(<{type_name}>)" if is_scalar else f"<{type_name}>"
        subquery = self.fill_template(f"(select {item} from {self.choose_table()} z where <bool>)", ("z",))
        operator = COMPARISON if is_scalar else "<in|not in>"
        prefix = self.rng.choice(["", "", "<bool> or "])
        return f"{self.fill_template(f'{prefix}(<{type_name}> {operator}', aliases)} {subquery})"

    def create_order(self, keys: list[str]) -> str:
        directions = [self.fill_template("<| desc><| nulls first| nulls last>", ()) for _ in keys]
        limit = self.fill_template("<| limit 0| limit 1| limit 10| limit 7 offset 5>", ())
        return (
            " order by " + ", ".join(key + direction for key, direction in zip(keys, directions, strict=True)) + limit
        )

    def create_projection(self) -> Query:
        source, aliases = self.create_source()
        row_key = [f"{alias}.id" for alias in aliases]
        items = [self.fill_template("<value>", aliases, 3) for _ in range(self.rng.randint(1, 4))]
        if self.rng.random() < 0.1:
            items.append(self.fill_template("unnest(<list>)", aliases))
        elif self.rng.random() < 0.4:
            keys = [self.fill_template("<scalar>", aliases[:1], 0) for _ in range(self.rng.randint(0, 2))]
            order = self.create_order([key for key in keys if key.startswith("a.")] + row_key)
            return Query(f"select {name_items(items)} {source}{order}", is_ordered=True)
        return Query(f"select {name_items(row_key + items)} {source}")

    def create_aggregation(self) -> Query:
        source, aliases = self.create_source()
        key_types = self.rng.choices(KEY_TYPES, k=self.rng.randint(0, 2))
        keys = [self.fill_template(f"<{type_name}>", aliases) for type_name in key_types]
        if keys and self.rng.random() < 0.15:
            return Query(f"select distinct {name_items(keys)} {source}")
        row_key = " + ".join(f"coalesce({alias}.id, 999) * {1000**index}" for index, alias in enumerate(aliases))
        templates = self.rng.choices(AGGREGATES, k=self.rng.randint(1, 3))
        templates = [template + self.rng.choice(["", "", " filter (where <bool>)"]) for template in templates]
        aggregates = [self.fill_template(template, aliases).replace("ROW_KEY", row_key) for template in templates]
        ordinals = [str(index + 1) for index in range(len(keys))]
        text = f"select {name_items(keys + aggregates)} {source}"
        if keys:
            text += f" group by {', '.join(ordinals)}"
        if self.rng.random() < 0.2:
            text += self.fill_template(f" having {self.rng.choice(EXACT_AGGREGATES)} {COMPARISON} <2|10>", aliases)
        if keys and self.rng.random() < 0.4:
            return Query(text + self.create_order(ordinals), is_ordered=True)
        return Query(text)

    def create_composition(self) -> Query:
        template = f"<{self.rng.choice(KEY_TYPES)}> as c0, <exact> as c1"
        parts = []
        for _ in range(self.rng.randint(1, 2)):
            source, aliases = self.create_source()
            parts.append(f"select {self.fill_template(template, aliases)} {source}")
        inner = self.rng.choice([" union all ", " union "]).join(parts)
        outer = self.rng.choice(
            [
                "select * from t",
                "select c0, count(*) as n, sum(c1) as total from t where c1 is not null group by all",
                "select n, count(*) as m from (select c0, count(distinct c1) as n from t group by c0) group by n",
                "select * from t join (select c0, max(c1) as c1 from t group by c0) u using (c0, c1)",
                "select c0 from t where c1 = (select min(c1) from t)",
            ]
        )
        return Query(f"with t as ({inner}) {outer}")

    def create_fallible(self) -> Query:
        item = self.fill_template(self.rng.choice(FALLIBLE_TEMPLATES), ("a",), 0)
        return Query(f"select id, {item} as c0 from 'sizes.parquet' a")


def name_items(items: list[str]) -> str:
    return ", ".join(f"{item} as c{index}" for index, item in enumerate(items))

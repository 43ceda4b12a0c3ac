"""Queries read and write every store, and give the same bytes on Spark."""

import subprocess
from collections import Counter

from jobs import HOST, TWO_EXECUTORS
from test_spark import compare_engines

# (id, city_id, quantity); the cities table lacks the last city.
SALES = [(index, index * 7 % 11, index * 13 % 101) for index in range(6000)]
COUNTRIES = {city_id: f"country-{city_id % 4}" for city_id in range(10)}
TOTALS_QUERY = """select country, sum(quantity) as total, count(distinct quantity) as kinds
    from {sales} join {cities} using (city_id) group by country order by total desc"""


def format_csv(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def write_tables(store):
    sales = {f"sales/{part}.csv": format_csv("id,city_id,quantity", SALES[part::3]) for part in range(3)}
    store.write(sales | {"cities.csv": format_csv("city_id,country", COUNTRIES.items())})


def compute_totals():
    joined = [(COUNTRIES[city_id], quantity) for _, city_id, quantity in SALES if city_id in COUNTRIES]
    totals = Counter()
    for country, quantity in joined:
        totals[country] += quantity
    kinds = Counter(country for country, _ in set(joined))
    return format_csv("country,total,kinds", [(name, total, kinds[name]) for name, total in totals.most_common()])


def create_job(store, query, output):
    return f'''query = """{query}"""
        input = [
            {{ tag = "sales", path = "{store.url("sales")}", format = "csv", split-size = "8kB" }},
            {{ tag = "cities", path = "{store.url("cities.csv")}", format = "csv" }},
        ]
        output = {{ path = "{output}", format = "csv" }}'''


def test_a_query_reads_and_writes_a_server(host, server):
    write_tables(server)
    query = TOTALS_QUERY.format(sales=f"'{server.url('sales/*.csv')}' s", cities=f"'{server.url('cities.csv')}' c")
    assert subprocess.check_output([HOST, "query", query], text=True) == compute_totals()
    host.run(create_job(server, TOTALS_QUERY.format(sales="sales", cities="cities"), server.url("out")))
    assert server.tree("out") == {"_SUCCESS": b"", "part-r-00000": compute_totals().encode()}
    assert server.list_leftovers() == []


def test_a_join_an_aggregate_and_a_sort_on_spark(host, hdfs):
    write_tables(hdfs)
    text = create_job(hdfs, TOTALS_QUERY.format(sales="sales", cities="cities"), "${out}")
    files, _ = compare_engines(host, hdfs, text, TWO_EXECUTORS)
    assert files["part-r-00000"].decode() == compute_totals()


def test_a_full_join_and_a_sort_of_every_row_on_spark(host, s3):
    write_tables(s3)
    query = "select id, country from sales full join cities using (city_id) order by quantity desc, id"
    files, _ = compare_engines(host, s3, create_job(s3, query, "${out}"))
    sales = sorted(SALES, key=lambda sale: (-sale[2], sale[0]))
    expected = [(sale_id, COUNTRIES.get(city_id, "")) for sale_id, city_id, _ in sales]
    assert files["part-r-00000"].decode() == format_csv("id,country", expected)

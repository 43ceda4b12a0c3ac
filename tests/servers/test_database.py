"""Output to PostgreSQL, read back with psql."""

import json
import os
import signal
import socket
import subprocess
import uuid
from urllib.parse import urlsplit

import pytest
from jobs import PAIRS, SUM, WORDS, guest, job, pairs, wait_until

URL = os.environ["DATABASE_URL"]


def sql(statement):
    command = ["psql", URL, "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", statement]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def rows(table):
    found = sql(f"select json_agg(t order by t.ctid) from {table} t")
    return [list(row.values()) for row in json.loads(found or "[]")]


def create_table(columns):
    name = f"t{uuid.uuid4().hex}"
    sql(f"create table {name} ({columns})")
    return name


def create_count_job(local, table, more="", url=URL):
    local.write({"words": "b a b\n"})
    return job(local.url("words"), url, WORDS, SUM, f"table = '{table}'\ncolumns = ['word', 'n']\n{more}")


def test_rows_are_appended_or_replace_the_old_ones(host, local):
    table = create_table("id serial, n bigint, word text")
    host.run(create_count_job(local, table))
    summary = json.loads(host.run(create_count_job(local, table), "--json"))
    assert rows(table) == [[1, 1, "a"], [2, 2, "b"], [3, 1, "a"], [4, 2, "b"]]
    assert summary["output"]["records_written"] == 2
    host.run(create_count_job(local, table, "overwrite = true"))
    assert rows(table) == [[5, 1, "a"], [6, 2, "b"]]
    local.write({"none/_SUCCESS": ""})
    host.run(job(local.url("none"), URL, writing=f"table = '{table}'\ncolumns = ['n', 'word']\noverwrite = true"))
    assert rows(table) == []


def test_names_and_values_stay_text(host, local):
    schema = f"S {uuid.uuid4().hex}"
    table = f'"{schema}"."a""; drop table x; --"'
    sql(f'create schema "{schema}"; create table {table} ("Select" text, "b"") from program \'x" text)')
    values = ["\\.", "\\N", "", "a\tb\nc\r\\", "'); drop table x; -- é"]
    local.write({"in": "".join(json.dumps({"Select": value, "b\") from program 'x": None}) + "\n" for value in values)})
    host.run(job(local.url("in"), URL, "format = 'jsonl'", None, f"table = '{schema}.a\"; drop table x; --'"))
    assert rows(table) == [[value, None] for value in values]


def test_each_type_arrives_as_itself(host, local):
    columns = "a bool, b int, c float8, d bytea, e date, f timestamptz, g numeric, h int, i jsonb"
    table, arrays = create_table(columns), create_table("key text, value text[]")
    key = "tuple<bool, i32, f64, bytes, date, timestamp(3), decimal(9, 2), optional<i32>>"
    local.write({"in": "true,-7,1e300,a\\,1,1500,-5,\t1,2\n", "lists": 'k\ta "b",\\,NULL,{}\n'})
    reading = f"{PAIRS}\nmapper = " + guest("kit", f"key = '{key}', value = 'list<i32>'")
    host.run(job(local.url("in"), URL, reading, None, f"table = '{table}'\ncolumns = {list('abcdefghi')}"))
    assert sql(f"select a, b, c, d, e, extract(epoch from f), g, h is null, i from {table}").split("|") == [
        *["t", "-7", "1e+300", "\\x615c", "1970-01-02", "1.500000", "-0.05", "t", "[1, 2]"]
    ]
    reading = f"{PAIRS}\nmapper = " + guest("kit", "value = 'list<text>'")
    host.run(job(local.url("lists"), URL, reading, None, f"table = '{arrays}'"))
    assert rows(arrays) == [["k", ['a "b"', "\\", "NULL", "{}"]]]


@pytest.mark.parametrize("rule", ["unique", "unique deferrable"])
def test_a_row_that_breaks_a_constraint_leaves_the_table_as_it_was(host, local, rule):
    table = create_table(f"key text {rule}, value text")
    sql(f"insert into {table} values ('old', 'old')")
    local.write({"in": "".join(f"{number}\t{'x' * 4000}\n" for number in [*range(10_000), 77])})
    text = job(local.url("in"), URL, PAIRS, None, f"table = '{table}'\noverwrite = true")
    host.expect_failure(text, table, "violates unique constraint", "(key)=(77)")
    assert rows(table) == [["old", "old"]]


def test_nobody_sees_the_rows_of_a_job_that_is_running_or_killed(host, local):
    table = create_table("key text, value text")
    sql(f"insert into {table} values ('old', 'old')")
    local.write({"in": pairs(100_000)})
    looping = f"{PAIRS}\n[[input]]\npath = '{local.url('in')}'\nmapper = " + guest("rogue", "act = 'loop'")
    writing = f"table = '{table}'\ncolumns = ['key', 'value']\noverwrite = true"
    running = host.start(job(local.url("in"), URL, looping, None, writing))
    wait_until(lambda: sql("select count(*) from pg_stat_progress_copy where tuples_processed > 0") == "1")
    assert rows(table) == [["old", "old"]]
    running.kill()
    host.wait_for_exit(running, -signal.SIGKILL)
    assert rows(table) == [["old", "old"]]


def test_each_wrong_setting_is_named(host, local, closed_port):
    table = create_table("word text primary key, n bigint")
    text, server = create_count_job(local, table), URL.split("@")[1]
    host.expect_failure(text.replace(server, f"127.0.0.1:{closed_port}/x"), "cannot connect", "refused")
    host.expect_failure(text, "password authentication failed", "PGPASSWORD", PGPASSWORD="dummy-wrong")
    host.expect_failure(text, "~/.pgpass", PGPASSWORD=None, PGPASSFILE=local.url("absent"))
    host.expect_failure(text.replace("/postgres'", "/absent'"), 'database "absent" does not exist')
    host.expect_failure(text.replace(table, "absent"), 'has no table "absent"')
    host.expect_failure(text.replace("'word'", "'wrod'"), "has no column `wrod`; did you mean `word`?")
    host.expect_failure(text.replace(", 'n'", ""), "fill 2 columns", status=2)
    host.expect_failure(text.replace("columns", "#"), "has no column `key`", "list the columns to fill in `columns`")
    host.expect_failure(text + "compression = 'gzip'", "the output is a database", status=2)
    child = create_table(f"word text references {table} on delete cascade")
    host.expect_failure(text + "overwrite = true", f"would change {child} too")
    assert rows(table) == []


def test_the_password_comes_from_the_usual_places_and_is_never_shown(host, local):
    table, password = create_table("word text, n bigint"), os.environ["PGPASSWORD"]
    with_password = create_count_job(local, table, url=URL.replace("@", f":{password}@"))
    host.run(with_password, "--json", PGPASSWORD=None)
    host.run(with_password, command="check", PGPASSWORD=None)
    host.expect_failure(with_password.replace("/postgres'", "/postgres' x"), "not valid TOML", ":****", status=2)
    host.expect_failure(with_password.replace("@", "/dummy-more@"), "the URL is not valid")
    local.write({"pgpass": f"127.0.0.1:*:*:miller:{password}\n"})
    from_file = {"PGPASSWORD": None, "PGPASSFILE": local.url("pgpass")}
    host.expect_failure(create_count_job(local, table), "chmod 600", **from_file)
    os.chmod(local.url("pgpass"), 0o600)
    host.run(create_count_job(local, table), **from_file)
    assert len(rows(table)) == 4


def test_tls_is_used_and_verified_as_sslmode_says(host, local):
    function = f"f{uuid.uuid4().hex}"
    sql(f"create function {function}() returns bool return (select ssl from pg_stat_ssl where pid = pg_backend_pid())")
    table, root = (
        create_table(f"word text, n bigint, tls bool default {function}()"),
        os.environ["DATABASE_CERTIFICATE"],
    )
    for query, is_encrypted in [("", True), ("sslmode=disable", False), (f"sslrootcert={root}", True)]:
        host.run(create_count_job(local, table, "overwrite = true", f"{URL}?{query}"))
        assert rows(table)[0][2] is is_encrypted
    host.expect_failure(
        create_count_job(local, table, url=f"{URL}?sslmode=verify-full"), "invalid peer certificate", "sslrootcert"
    )
    by_name = f"{URL.replace('127.0.0.1', 'localhost')}?sslrootcert={root}&sslmode="
    host.expect_failure(create_count_job(local, table, url=f"{by_name}verify-full"), "not valid for name")
    host.run(create_count_job(local, table, url=f"{by_name}verify-ca"))


@pytest.mark.parametrize("action", ["cascade", "set null"])
@pytest.mark.parametrize(
    "definition",
    [
        """create table {0} (word text, n bigint) partition by list (word);
        create table {0}_middle partition of {0} default partition by list (word);
        create table {0}_leaf partition of {0}_middle default""",
        """create table {0} (word text, n bigint);
        create table {0}_middle () inherits ({0}); create table {0}_leaf () inherits ({0}_middle)""",
        "create table {0}_leaf (word text, n bigint); create view {0} as select * from {0}_leaf",
    ],
    ids=["partition", "inheritance", "view"],
)
def test_overwrite_does_not_cascade_from_a_table_that_stores_the_rows(host, local, definition, action):
    table = f"t{uuid.uuid4().hex}"
    sql(
        f"{definition.format(table)}; alter table {table}_leaf add unique (word); insert into {table}_leaf values ('x')"
    )
    referrer = create_table(f"word text references {table}_leaf (word) on delete {action}")
    sql(f"insert into {referrer} values ('x')")
    host.expect_failure(
        create_count_job(local, table, "overwrite = true"), f"would change {referrer} too", f"on {table}_leaf"
    )
    assert rows(referrer) == [["x"]]


def test_a_partitioned_table_that_refers_to_itself_is_replaced(host, local):
    table = f"t{uuid.uuid4().hex}"
    sql(f"""create table {table} (word text primary key, n bigint, parent text references {table} on delete cascade)
        partition by list (word); create table {table}_leaf partition of {table} default""")
    host.run(create_count_job(local, table, "overwrite = true"))
    assert rows(table) == [["a", 1, None], ["b", 2, None]]


@pytest.mark.parametrize("sslmode", ["prefer", "require", "verify-ca"])
def test_the_system_roots_require_the_host_name_to_be_verified(host, local, sslmode):
    table = create_table("word text, n bigint")
    url = f"{URL.replace('127.0.0.1', 'localhost')}?sslrootcert=system&sslmode={sslmode}"
    roots = {"SSL_CERT_FILE": os.environ["DATABASE_CERTIFICATE"]}
    host.expect_failure(
        create_count_job(local, table, url=url), f"requires `sslmode=verify-full`, got `{sslmode}`", **roots
    )
    host.run(create_count_job(local, table, url=f"{URL}?sslrootcert=system"), **roots)


def test_a_service_outranks_the_variables_and_not_the_url(host, local, closed_port):
    table = create_table("word text, n bigint")
    service = f"# ours\r\n[mill]\r\nhost=127.0.0.1\r\nport={urlsplit(URL).port}\r\nuser=miller\r\ndbname=absent\r\n"
    local.write({"services": f"\ufeff{service}"})
    variables = {"PGSERVICEFILE": local.url("services"), "PGHOST": "127.0.0.1", "PGPORT": str(closed_port)}
    text = create_count_job(local, table, url="postgres:///postgres")
    host.run(text, PGSERVICE="mill", **variables)
    assert len(rows(table)) == 2
    host.expect_failure(text, "the service `typo` (PGSERVICE) is not defined", PGSERVICE="typo", **variables)


def test_the_host_address_is_where_it_connects(host, local):
    text = create_count_job(local, create_table("word text, n bigint"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.2", urlsplit(URL).port))
        host.expect_failure(text, "cannot connect", "hostaddr=127.0.0.2", PGHOSTADDR="127.0.0.2")
        host.run(text.replace("127.0.0.1", "127.0.0.2"), PGHOSTADDR="127.0.0.1")


def test_channel_binding_is_required_when_it_is_set(host, local):
    text = create_count_job(local, create_table("word text, n bigint"))
    host.expect_failure(text, "channel binding", PGCHANNELBINDING="require", PGSSLMODE="disable")
    host.run(text, PGCHANNELBINDING="require")


def test_the_time_zone_variable_applies_to_text(host, local):
    table = create_table("key timestamptz, value text")
    local.write({"in": "1970-01-01 09:00\tx\n"})
    host.run(job(local.url("in"), URL, PAIRS, None, f"table = '{table}'"), PGTZ="Asia/Tokyo")
    assert float(sql(f"select extract(epoch from key) from {table}")) == 0


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PGGSSENCMODE", "require"),
        ("PGREQUIREAUTH", "gss"),
        ("PGREQUIREPEER", "postgres"),
        ("PGREQUIRESSL", "1"),
        ("PGSSLCERTMODE", "require"),
        ("PGSSLCRL", "revoked.pem"),
        ("PGSSLMINPROTOCOLVERSION", "TLSv1.3"),
        ("PGTARGETSESSIONATTRS", "standby"),
    ],
)
def test_a_variable_that_cannot_be_honoured_is_refused_by_name(host, local, variable, value):
    host.expect_failure(
        create_count_job(local, create_table("word text, n bigint")), variable, value, **{variable: value}
    )

#!/usr/bin/perl

# psql_db_list and psql_query: values, parameters, limits, and what is refused. The role is a
# superuser, so that no refusal is owed to privileges.

use v5.30;
use warnings;
use utf8;

use List::Util qw(max sum);
use Test::Miniapp;
use Test::Miniapp::Postgres;

my $postgres = Test::Miniapp::Postgres->new('max_prepared_transactions = 2');
$postgres->psql(<<~'END');
    CREATE TABLE item (id serial, name text);
    INSERT INTO item (name) VALUES ('nut'), ('bolt'), ('washer');
    CREATE TYPE mood AS ENUM ('glad', 'so so');
    CREATE DOMAIN amount AS int;
    CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM item; SELECT 1';
    CREATE PROCEDURE escape() LANGUAGE plpgsql AS 'BEGIN COMMIT; DELETE FROM item; COMMIT; END';
    CREATE DATABASE old ENCODING 'LATIN1' TEMPLATE template0;
    ALTER DATABASE old SET DateStyle = 'German';
    ALTER DATABASE old SET bytea_output = 'escape';
    ALTER DATABASE old SET TimeZone = 'Asia/Kolkata';
    END

my $login  = sprintf 'host=%s port=%d user=postgres', $postgres->socket_dir, $postgres->port;
my $server = start_server(location => <<~"END");
    miniapp_languages python javascript r bash;
    miniapp_tools psql_db_list psql_query exec;
    miniapp_database main $login dbname=postgres "name=The shop" timeout=25s;
    miniapp_database few  $login dbname=postgres max_rows=3;
    miniapp_database old  $login dbname=old;
    END

my $CODE = <<~'END';
    try:
        answer = psql_query(**params)
    except ToolError as error:
        answer = {"error": str(error), "sqlstate": getattr(error, "sqlstate", None)}
    answer
    END

sub query {
    my ($sql, %arguments) = @_;
    my $reply = $server->run($CODE, params => { dbId => 'main', sql => $sql, %arguments });
    return $reply->{result} // $reply;
}

sub value_is {
    my ($expression, $expected, %arguments) = @_;
    return has_fields(query("SELECT $expression AS v", %arguments), { rows => [ { v => $expected } ] }, "SELECT $expression");
}

subtest 'the good path' => sub {
    has_fields(
        $server->run('{each["id"]: each for each in psql_db_list()["databases"]}'),
        { 'result.main' => { id => 'main', name => 'The shop' }, 'result.few' => { id => 'few', name => 'few' } },
        'the list has ids and names alone'
    );
    is_json(
        query('SELECT name, id FROM item WHERE id < $1 ORDER BY id; -- two', params => [3]),
        {
            columns   => [qw(name id)],
            rows      => [ { id => 1, name => 'nut' }, { id => 2, name => 'bolt' } ],
            rowCount  => 2,
            truncated => false,
            summary   => 'The query returned 2 rows.',
        },
        'a query'
    );
    has_fields(query('TABLE item LIMIT 0'), { columns => [qw(id name)], rows => [] }, 'no rows');
    has_fields(query('SELECT'),             { columns => [],            rows => [ {} ] }, 'no columns');
    has_fields(query('SELECT 1 a, 2 a, 3 a_2'), { rows => [ { a => 1, a_3 => 2, a_2 => 3 } ] }, 'repeated names');
    has_fields(query('(WITH a AS (VALUES (7)) TABLE a)'), { 'rows.0.column1' => 7 }, 'other queries');
    has_fields(query("/* a /* b */ */ -- c\n show transaction_read_only"), { rows => qr/"on"/ }, 'SHOW');
    has_fields(query('EXPLAIN (ANALYZE, FORMAT JSON) SELECT $1::int', params => [1]),
        { 'rows.0.QUERY PLAN.0.Plan.Node Type' => 'Result' }, 'EXPLAIN');
};

subtest 'every language' => sub {
    my $sql  = 'SELECT id FROM item WHERE id > $1 ORDER BY id';
    my %code = (
        javascript => qq{(await tools.psql_query({dbId: "main", sql: "$sql", params: [1]})).rows},
        r          => qq{a <- tools\$psql_query("main", "$sql", 1)\$rows; stopifnot(is.data.frame(a)); a},
        bash       => qq{tool call psql_query '{"dbId": "main", "sql": "$sql", "params": [1]}' | jq .rows},
    );
    has_fields($server->run($code{$_}, language => $_), { result => [ { id => 2 }, { id => 3 } ] }, $_)
        for sort keys %code;
};

subtest 'values' => sub {
    value_is(@$_)
        for (
        [ '9223372036854775807',                        9_223_372_036_854_775_807 ],
        [ q{'{0.1,2,1e300,NaN,-Infinity}'::float8[]},   from_json('[0.1, 2.0, 1e300, null, null]') ],
        [ '1.10',                                       '1.10' ],
        [ 'ARRAY[true, false, NULL]',                   [ true, false, undef ] ],
        [ 'NULL::int',                                  undef ],
        [ q{E'é"\\\\\n😀'},                             qq{é"\\\n😀} ],
        [ qq{' {"a":\n[1, null]} '::json},              { a => [ 1, undef ] } ],
        [ q{ARRAY['{"a": "b"}', '"c"', '7']::jsonb[]},  [ { a => 'b' }, 'c', 7 ] ],
        [ q{(repeat('[', 300) || repeat(']', 300))::json}, '[' x 300 . ']' x 300 ],
        [ q{'{2025-03-01,infinity,0044-03-15 BC}'::date[]}, [qw(2025-03-01 infinity -0043-03-15)] ],
        [ q{timestamp '2025-03-01 12:30:00.5'},         '2025-03-01T12:30:00.5' ],
        [ q{ARRAY[timestamptz '2025-03-01 12:30+01']},  ['2025-03-01T11:30:00+00:00'] ],
        [ q{timetz '12:30-03'},                         '12:30:00-03:00' ],
        [ q{interval '1 day 2 hours'},                  'P1DT2H' ],
        [ q{ARRAY['\x00ff10'::bytea, '']},              [ 'AP8Q', '' ] ],
        [ q{repeat('abc', 1000)::bytea},                'YWJj' x 1000 ],
        [ q(ARRAY['', 'NULL', NULL, 'a,"b"\{}']),       [ '', 'NULL', undef, 'a,"b"\{}' ] ],
        [ q{'[0:1][1:1]={{1},{2}}'::int[]},             [ [1], [2] ] ],
        [ q{'{}'::int[]},                               [] ],
        [ q{'{glad,so so}'::mood[]},                    [ 'glad', 'so so' ] ],
        [ 'ARRAY[5::amount]',                           [5] ],
        [ q{ARRAY[box '1,1,0,0', box '2,2,0,0']},       [ '(1,1),(0,0)', '(2,2),(0,0)' ] ],
        [ 'point(1, 2)',                                '(1,2)' ],
        );
    has_fields(
        query(q{SELECT chr(233) a, 'x'::bytea b, timestamptz '2025-03-01 00:00Z' c}, dbId => 'old'),
        { rows => [ { a => 'é', b => 'eA==', c => '2025-03-01T05:30:00+05:30' } ] },
        'whatever the defaults of the database'
    );
};

subtest 'parameters' => sub {
    value_is("\$1::$_->[0]", $_->[1], params => [ $_->[1] ])
        for (
        [ text      => q{é'); DELETE FROM item; --} ],
        [ text      => '' ],
        [ int       => undef ],
        [ bool      => true ],
        [ float8    => 0.25 ],
        [ jsonb     => { a => [ 1, 'b' ] } ],
        [ jsonb     => [ 1, 2 ] ],
        [ 'text[]'  => [ 'a"\\,', undef, 'NULL' ] ],
        [ 'int[]'   => [ [ 1, 2 ], [ 3, 4 ] ] ],
        [ 'jsonb[]' => [ { a => 'b' }, [1] ] ],
        [ 'mood[]'  => ['so so'] ],
        );
    value_is('concat($1::text, $2::text, $3::text)', 'ac', params => [ 'a', undef, 'c' ]);
};

subtest 'bad input' => sub {
    has_fields(query($_->@[ 1 .. $#$_ ]), { error => $_->[0] }, "$_->[0]")
        for (
        [ qr/dbId is "nope", and must be one of .*"main"/, 'SELECT 1', dbId => 'nope' ],
        [ qr/sql holds no statement/,                      ' ; ' ],
        [ qr/sql holds a NUL/,                             "SELECT 1\0" ],
        [ qr/takes 1 parameter, but params holds 0/,       'SELECT $1' ],
        [ qr/takes 0 parameters, but params holds 1/,      'SELECT 1',        params => [1] ],
        [ qr/\$1 in params holds a NUL/,                   'SELECT $1',       params => ["a\0b"] ],
        [ qr/params/,                                      'SELECT $1',       params => { a => 1 } ],
        [ qr/invalid input syntax for type integer: "x"/,  'SELECT $1::int',  params => ['x'] ],
        [ qr/syntax error at or near "SELEC" at character 1/,                 'SELEC 1' ],
        [ qr/"nam" does not exist at character 8\nHINT: Perhaps/,             'SELECT nam FROM item' ],
        [ qr/\nDETAIL: Token "x" is invalid/,                                 q{SELECT 'x'::json} ],
        [ qr/may not change the setting client_encoding/, q{SELECT set_config('client_encoding', 'LATIN1', false), 'é'} ],
        [ qr/may not change the setting DateStyle/,       q{SELECT set_config('DateStyle', 'German', true), now()} ],
        );
    has_fields(
        query('SELECT 1 / (500 - n) FROM generate_series(1, 900) n'),
        { error => qr/division by zero/, sqlstate => '22012' },
        'an error after some rows'
    );
};

subtest 'nothing is written' => sub {
    my $file = $postgres->socket_dir . '/copied';
    has_fields(query($_), { error => qr/read-only|multiple commands|must be set before|cannot be reset/ }, $_)
        for (
        'DELETE FROM item',
        'SELECT 1; DELETE FROM item',
        'COMMIT; DELETE FROM item',
        'SHOW ALL; DELETE FROM item',
        'WITH gone AS (DELETE FROM item RETURNING id) SELECT * FROM gone',
        'SELECT wipe()',
        'SELECT * INTO made FROM item',
        'SELECT * FROM item FOR UPDATE',
        q{SELECT nextval('item_id_seq')},
        'SELECT lo_create(0)',
        'EXPLAIN ANALYZE DELETE FROM item',
        'EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1',
        'SET default_transaction_read_only = off',
        'SET TRANSACTION READ WRITE',
        q{SELECT set_config('transaction_read_only', 'off', true), wipe()},
        q{SELECT set_config('transaction_read_only', NULL, true), wipe()},
        q{SELECT set_config('transaction_read_only', NULL, true), setval('item_id_seq', 1)},
        q{DO 'BEGIN COMMIT; DELETE FROM item; END'},
        'CALL escape()',
        "COPY item TO '$file'",
        'COPY item FROM STDIN',
        q{PREPARE TRANSACTION 'kept'},
        'COMMIT', 'LOCK item', 'NOTIFY somebody', 'LISTEN somebody', 'VACUUM item', 'CHECKPOINT',
        'CREATE TEMP TABLE made ()',
        );
    is($postgres->psql(<<~'END'), '3|3||0|0', 'the database is as it was');
        SELECT count(*), (SELECT last_value FROM item_id_seq), to_regclass('made'),
            (SELECT count(*) FROM pg_largeobject_metadata), (SELECT count(*) FROM pg_prepared_xacts) FROM item
        END
    ok(!-e $file, 'no file is made');
};

subtest 'limits' => sub {
    has_fields(query('TABLE item', dbId => 'few'), { rowCount => 3, truncated => false }, 'exactly max_rows');
    has_fields(
        $server->run('psql_query("few", "SELECT 1 / (5 - generate_series(1, 9)) n")'),
        { 'result.rowCount' => 3, 'result.truncated' => true, stderr => qr/truncated to 3 rows.*max_rows/ },
        'the rest, which would fail, is not made'
    );
    has_fields(query('SHOW ALL', dbId => 'few'), { rowCount => 3, truncated => true }, 'SHOW is cut too');

    my $tally = 'a = psql_query("main", params); [a["rowCount"], sum(r["n"] for r in a["rows"]), a.get("warning")]';
    for (
        [ 'generate_series(1, 100) n',                       100,    undef ],
        [ 'generate_series(1, 101) n',                       101,    undef ],
        [ 'generate_series(1, 10000) n',                     10_000, undef ],
        [ 'generate_series(1, 1000000000000) n',             10_000, qr/max_rows/ ],
        [ q{generate_series(1, 99999) n, repeat('x', 100000)}, 167,  qr/over 16 MiB/ ],
        [ q{n, repeat('x', (n - 1) * 140000000) FROM generate_series(1, 2) n}, 1, qr/over 16 MiB/ ],
        )
    {
        my ($list, $count, $warning) = @$_;
        has_fields($server->run($tally, params => "SELECT $list"),
            { 'result.0' => $count, 'result.1' => sum(1 .. $count), 'result.2' => $warning }, $list);
    }
    my @peaks = map { read_file("/proc/$_/status") =~ /^VmHWM:\s+(\d+) kB/m }
        grep { command_line($_) =~ /^miniapp-store/ } children($server->helper);
    ok(@peaks && max(@peaks) < 100_000, 'the row of 140 MB was never held');
};

done_testing;

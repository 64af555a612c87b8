#!/usr/bin/perl

# What the runners add to psql_query: a warning when rows are missing, and a data.frame in R.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Postgres;

my $postgres = Test::Miniapp::Postgres->new;
$postgres->psql('CREATE ROLE reader LOGIN');

my $login  = "host=@{[ $postgres->socket_dir ]} port=@{[ $postgres->port ]} dbname=postgres user=reader";
my $server = start_server(
    config => <<~'END',
        miniapp_define_tool lookalike /lookalike;
        location = /lookalike { internal; return 200 '{"truncated": true, "warning": "Not ours."}'; }
        END
    location => <<~"END",
        miniapp_languages r python javascript bash;
        miniapp_tools exec psql_query lookalike;
        miniapp_database db $login max_rows=3;
        miniapp_limit time=10s;
        END
);

my %call = (
    python     => 'tools.call(**params)',
    javascript => 'tools.call(params.name, params.args)',
    r          => 'do.call(tools$call, params)',
    bash       => 'jq .args <<<"$PARAMS" | tool call "$(jq -r .name <<<"$PARAMS")"',
);

sub call_from {
    my ($language, $name, $count) = @_;
    my $args = { dbId => 'db', sql => "SELECT generate_series(1, $count) AS n" };

    return $server->run(
        $call{$language},
        language => $language,
        params   => { name => $name, args => $args }
    );
}

for my $language (sort keys %call) {
    my $rows = [ map { { n => $_ } } 1 .. 3 ];
    my $cut  = call_from($language, 'psql_query', 4);
    my $text = $cut->{result}{warning} // 'a warning';

    has_fields(
        $cut,
        { 'result.rows' => $rows, stderr => qr/\A(?:tool: )?\Q$text\E\n\z/ },
        "$language: a cut answer warns once"
    );
    has_fields(
        call_from($language, 'psql_query', 3),
        { 'result.rows' => $rows, stderr => q{} },
        "$language: a whole one does not"
    );
    has_fields(
        call_from($language, 'lookalike', 4),
        { ok => true, stderr => q{} },
        "$language: nor does another tool"
    );
}

sub frame_is {
    my ($sql, $expected, $name) = @_;
    my $code = qq{all.equal(tools\$psql_query("db", params)\$rows, $expected)};

    has_fields($server->run($code, params => $sql), { error => absent, result => true }, "R: $name");
    return;
}

frame_is(
    q{SELECT * FROM (VALUES (1, NULL, true, NULL), (NULL, 'b', NULL, NULL)) t(n, "a b", ok, none)},
    'data.frame(n = c(1, NA), `a b` = c(NA, "b"), ok = c(TRUE, NA), none = NA, check.names = FALSE)',
    'columns have types and their own names, and NULL is NA'
);
frame_is('SELECT 1 AS n', 'data.frame(n = 1)', 'one cell');
frame_is(
    'SELECT 1 AS a, 2 AS b WHERE false',
    'data.frame(a = logical(), b = logical())',
    'no rows, but the columns'
);
frame_is(
    q{SELECT * FROM (VALUES ('{"k": 1}'::jsonb, '{1,2}'::int[]), (NULL, '{}')) t(doc, ns)},
    'list2DF(list(doc = list(list(k = 1), NA), ns = list(c(1, 2), list())))',
    'JSON and arrays make list columns'
);

done_testing;

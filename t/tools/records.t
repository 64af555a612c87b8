#!/usr/bin/perl

# The four record tools, which give the same answers on both engines.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Store;

my $RECORDS = <<~'END';
    INSERT INTO miniapp_documents VALUES
        ('ada', 'd1', NULL, 'notes', 'Notes', 'All of them', 'One' || @LF@ || '# <b>Two</b>'),
        ('ada', 'd2', 'd1', 'trip', 'Trip', NULL, 'Oslo'),
        ('ada', 'd3', 'd1', 'Zoo', '<img src=x>[a](b)' || @LF@ || '# no', 'a|b', NULL),
        ('ada', 'd4', '', 'blank', NULL, NULL, NULL),
        ('ada', 'loop', 'loop', 'loop', 'Loop', NULL, NULL),
        ('bob', 'd1', NULL, 'notes', 'Of Bob', NULL, 'secret'),
        ('bob', 'b2', 'd1', 'diary', 'Diary', NULL, 'secret');
    INSERT INTO miniapp_todos VALUES
        ('ada', 'a', NULL, 'Last', 'draft', 10), ('ada', 'b', NULL, 'First', 'started', 9),
        ('ada', 'b3', 'b', 'Unranked', 'draft', NULL), ('ada', 'b1', 'b', 'One', 'finished', 'Z'),
        ('ada', 'b2', 'b', 'Two' || @LF@ || '- [x]', 'abandoned', 'a'),
        ('ada', 'deep', 'b1', 'Deep', 'unstarted', 0.5), ('ada', 'orphan', 'gone', 'Orphan', NULL, 1),
        ('ada', 'x', 'y', 'X', 'draft', 1), ('ada', 'y', 'x', 'Y', 'draft', 1),
        ('bob', 'secret', 'b', 'Of Bob', 'draft', 1), ('bob', 'b', NULL, 'Of Bob', 'draft', 1);
    INSERT INTO miniapp_observations VALUES
        ('ada', 'o1', 'note', 'a%_b', 'First', 'More', '{"n": 0.1}', '["s1", "s2"]', 1000),
        ('ada', 'a3', 'Note', 'A%_b', 'Tie' || @LF@ || '[forged]', NULL, '{bad', '["s10", 7]', 2000),
        ('ada', 'Z2', 'note', 'axyb', 'Tie', NULL, NULL, '["s1"', 2000),
        ('ada', 'o4', 'note', 'a%_', 'Far', NULL, '[1]', '["\u00731"]', 9223372036854775807),
        ('ada', 'o5', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        ('ada', 'o0', 'old', '', 'Old', NULL, '1', '{"s1": "s1"}', -1),
        ('bob', 'b1', 'note', 'a%_b', 'secret', NULL, NULL, '["s1"]', 1000);
    INSERT INTO miniapp_signals VALUES
        ('ada', 's3', '=cmd()', '@{bad', 3000), ('ada', 's1', 'login', '{"a": "b,c"}', 1000),
        ('ada', 's2', 'level', '-5', 2000), ('ada', 's4', NULL, NULL, NULL),
        ('bob', 's1', 'login', '"secret"', 1000);

    CREATE TABLE numbers AS WITH RECURSIVE up (n) AS
        (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 25000) SELECT n FROM up;
    INSERT INTO miniapp_todos SELECT 'wide', n, NULL, 'Todo', 'draft', -n FROM numbers;
    INSERT INTO miniapp_todos SELECT 'deep', n, n - 1, 'Todo', 'draft', 1 FROM numbers WHERE n <= 600;
    INSERT INTO miniapp_documents SELECT 'wide', n, NULL, n, 'Title', NULL, NULL FROM numbers WHERE n <= 10001;
    INSERT INTO miniapp_observations SELECT 'many', n, 't', 's', 'm', NULL, NULL,
        CASE WHEN n % 100 = 0 THEN '["s"]' ELSE '["ss"]' END, n FROM numbers WHERE n <= 600;
    INSERT INTO miniapp_documents VALUES ('large', 'd', NULL, 'd', 'Large', NULL, @X(9000000)@);
    INSERT INTO miniapp_observations SELECT 'large', n, 't', 's', 'm', @X(6000000)@, NULL, NULL, n
        FROM numbers WHERE n <= 3;
    INSERT INTO miniapp_observations (user_id, data) VALUES
        ('nested', replace(@X(254)@, 'x', '[') || replace(@X(254)@, 'x', ']'));
    END

my %SPELLINGS = (
    sqlite   => sub { $RECORDS =~ s/\@LF\@/char(10)/gr =~ s/\@X\((\d+)\)\@/printf('%.*c', $1, 'x')/gr },
    postgres => sub { $RECORDS =~ s/\@LF\@/chr(10)/gr  =~ s/\@X\((\d+)\)\@/repeat('x', $1)/gr },
);

my $server;

sub call { my (@arguments) = @_; return Test::Miniapp::Store::call($server, @arguments) }

sub ids {
    my ($tool, $arguments, %options) = @_;
    my $list = { document_read => 'children', todo_list => 'todos', observation_query => 'observations' }->{$tool};
    return call($tool, $arguments, %options, then => qq{" ".join(item["id"] for item in r["$list"])});
}

sub documents {
    has_fields(call('document_read'), { found => true, documentId => undef, document => undef }, 'the top');
    is(ids('document_read', $_), 'd4 d1', 'has the roots, by slug') for {}, { path => 'doc://' };

    my $notes = call(document_read => { documentId => 'd1' });
    my %fields = (id => 'd1', parentId => undef, slug => 'notes', title => 'Notes', description => 'All of them');
    is_json($notes->{document}, { %fields, body => "One\n# <b>Two</b>" }, 'a document by id');
    is($notes->{summary}, <<~'END', 'in Markdown, its text stays text');
        # Notes

        slug: notes, id: d1

        All of them

        One
        \# &lt;b&gt;Two&lt;/b&gt;

        ## Children

        - **&lt;img src=x&gt;[a]\(b)<br># no** (slug: Zoo, id: d3): a\|b
        - **Trip** (slug: trip, id: d2)
        END
    has_fields(call(document_read => { path => $_ }), { documentId => 'd2', 'document.body' => 'Oslo' }, "by $_")
        for qw(doc://notes/trip doc://notes/trip/);
    has_fields(call(document_read => $_), { found => false, document => undef, children => [] }, 'not ' . to_json($_))
        for { documentId => 'b2' }, { documentId => "' OR 1=1 --" }, map { { path => "doc://$_" } } qw(trip Notes notes/diary %);
    is(ids(document_read => { documentId => 'loop' }), 'loop', 'a document that is its own parent');
    return;
}

sub todos {
    my $list = call('todo_list');
    has_fields($list, { todoCount => 5, truncated => false, summary => <<~'END' =~ s/\n\z//r }, 'two levels, by rank');
        - [started] First (id: b)
          - [finished] One (id: b1)
          - [abandoned] Two\n- [x] (id: b2)
          - [draft] Unranked (id: b3)
        - [draft] Last (id: a)
        END
    is_json($list->{todos}[0], { id => 'b', parentId => undef, title => 'First', status => 'started', rank => 9, depth => 0 }, 'a todo');
    is(ids(todo_list => $_->[0]), $_->[1], to_json($_->[0]))
        for [ { depth => 1 }, 'b a' ], [ { depth => 1e30 }, 'b b1 deep b2 b3 a' ], [ { rootId => 'b' }, 'b b1 deep b2 b3' ],
        [ { rootId => 'b1', depth => 1 }, 'b1' ], [ { rootId => 'x' }, 'x y' ], [ { rootId => 'orphan' }, 'orphan' ],
        [ { rootId => 'secret' }, '' ];
    return;
}

sub observations {
    is(ids(observation_query => $_->[0]), $_->[1], to_json($_->[0]))
        for [ {}, 'o0 o1 Z2 a3 o4 o5' ], [ { type => 'note' }, 'o1 Z2 o4' ], [ { source => 'a%_' }, 'o1 o4' ],
        [ { source => '%' }, '' ], [ { source => '', scopeIds => [] }, 'o0 o1 Z2 a3 o4 o5' ],
        [ { scopeIds => ['s1'] }, 'o1 o4' ], [ { scopeIds => [qw(s2 7 %)] }, 'o1 a3' ],
        [ { afterDate => 1000, beforeDate => 2000 }, 'o1' ], [ { afterDate => 1000.5, beforeDate => 2000.5 }, 'Z2 a3' ],
        [ { limit => 2, offset => 2 }, 'Z2 a3' ], [ { offset => 1e30 }, '' ], [ { offset => 1e30, scopeIds => ['s1'] }, '' ];

    my $all = call('observation_query');
    my %first = (id => 'o1', type => 'note', source => 'a%_b', message => 'First', details => 'More');
    is_json($all->{observations}[1], { %first, data => { n => 0.1 }, scopeIds => [qw(s1 s2)], createdAt => 1000 }, 'one');
    has_fields($all, { 'observations.3.data' => '{bad', 'observations.2.scopeIds' => [] }, 'malformed JSON');
    has_fields($all, { count => 6, mode => 'short', hasMore => false, summary => <<~'END' . '[] [] ' }, 'a line each');
        [1969-12-31T23:59:59.999Z] [old] Old
        [1970-01-01T00:00:01.000Z] [note] First
        [1970-01-01T00:00:02.000Z] [note] Tie
        [1970-01-01T00:00:02.000Z] [Note] Tie\n[forged]
        [+292278994-08-17T07:12:55.807Z] [note] Far
        END
    is(call(observation_query => { mode => 'json', limit => 4 })->{summary}, qq(1\n{"n":0.1}\nnull\n"{bad"), 'mode json');
    like(call(observation_query => { mode => 'full' })->{summary}, qr/First\n  id: o1\n  source: a%_b\n  details: More\n  data: /, 'mode full');

    has_fields(call(observation_query => {}, user => 'many'), { count => 50, hasMore => true }, '50 by default');
    is(ids(observation_query => { scopeIds => ['s'], offset => 2, limit => 3 }, user => 'many'), '300 400 500', 'a rare scope');
    return;
}

sub signals {
    has_fields(call('signal_events_csv'), { recordCount => 4, summary => <<~'END' =~ s/\n/\r\n/gr }, 'CSV');
        event_type,args,unix_time,ai_friendly_time
        login,"{""a"": ""b,c""}",1000,1970-01-01T00:00:01.000Z
        level,-5,2000,1970-01-01T00:00:02.000Z
        '=cmd(),'@{bad,3000,1970-01-01T00:00:03.000Z
        ,,,
        END
    is(call(signal_events_csv => $_->[0])->{recordCount}, $_->[1], to_json($_->[0]))
        for [ { fromAt => 1000, toAt => 2000 }, 2 ], [ { fromAt => 1001, toAt => 1999 }, 0 ],
        [ { types => [qw(login level Login)] }, 2 ], [ { types => [] }, 4 ];
    return;
}

sub users {
    for my $tool (qw(document_read todo_list observation_query signal_events_csv)) {
        my $marks = 'bool(__import__("re").search("secret|Of Bob", str(r)))';
        is_json([ map { call($tool, {}, user => $_, then => $marks) } 'bob', 'ada', 'Bob', '%', "' OR ''='" ],
            [ true, (false) x 4 ], "$tool shows Bob's rows to Bob alone");
        like(call($tool, { user_id => 'bob' })->{error}, qr/Unknown argument "user_id"/, 'and takes no user');
    }
    return;
}

sub wrong_arguments {
    for (
        [ document_read     => { documentId => 'd1', path => 'doc://notes' } ],
        (map { [ document_read => { path => $_ } ] } 'notes', "doc://notes\0"),
        [ todo_list         => { depth => 0 } ],
        [ todo_list         => { rootId => "b\0" } ],
        (map { [ observation_query => { limit => $_ } ] } 0, 501, 1.5),
        [ observation_query => { scopeIds => [ ('s') x 51 ] } ],
        [ observation_query => { mode => 'long' } ],
        [ observation_query => { offset => -1 } ],
        [ signal_events_csv => { fromAt => 'today' } ],
        [ signal_events_csv => { types => ["\0"] } ],
        )
    {
        my ($name) = sort keys $_->[1]->%*;
        like(call(@$_)->{error}, qr/"$name"/, "$_->[0] refuses a wrong $name");
    }
    return;
}

sub bounds {
    my $todos = '[r["todoCount"], r["truncated"], r["todos"][0]["id"], r["summary"].splitlines()[-1].strip()[:36]]';
    is_json(call(todo_list => {}, user => 'wide', then => $todos),
        [ 10_000, true, '25000', '(Truncated: there is too much for on' ], 'a wide tree keeps its first ranks');
    is_json(call(todo_list => { rootId => '1' }, user => 'deep', then => $todos),
        [ 600, false, '1', '- [draft] Todo (id: 600, depth: 599)' ], 'a deep tree');
    is_json(call(document_read => {}, user => 'wide', then => '[len(r["children"]), r["truncated"]]'), [ 10_000, true ], 'many children');
    is_json(call(document_read => { path => 'doc://d' }, user => 'large', then => '[len(r["document"]["body"]), r["truncated"]]'),
        [ 4_500_000, true ], 'a large body is cut');
    is_json(call(observation_query => {}, user => 'large', then => '[r["count"], r["truncated"], r["hasMore"]]'),
        [ 2, true, true ], 'so is a list of large rows');
    like(call(observation_query => {}, user => 'nested')->{observations}[0]{data}, qr/^\[{254}\]/, 'data that is too deep is text');
    return;
}

for my $engine (@Test::Miniapp::Store::ENGINES) {
    my $store = Test::Miniapp::Store->new($engine);
    $server = $store->serve;
    $store->sql($SPELLINGS{$engine}->());

    for my $part (qw(documents todos observations signals users wrong_arguments bounds)) {
        subtest "$engine: $part" => __PACKAGE__->can($part);
    }
    if ($engine eq 'sqlite') {
        $store->sql("INSERT INTO miniapp_todos VALUES ('bytes', x'6100', NULL, CAST(x'ff0062' AS TEXT), x'', 1)");
        has_fields(call(todo_list => {}, user => 'bytes'), { 'todos.0.title' => "\x{fffd}\0b" }, 'bytes that are no text');
    }
    unlike($server->error_log, qr/miniapp_store|miniapp-store/, "$engine: nothing failed");
    undef $server;
}

done_testing;

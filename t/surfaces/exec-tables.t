use v5.30;
use warnings;

use Test::Miniapp;

# Python that says what a runner would, whatever it is, on the channel or on the tool socket.
sub runner_says {
    my ($where, @frames) = @_;
    return <<"END";
import os, socket, struct
tools = socket.socket(socket.AF_UNIX)
tools.connect('/run/miniapp/tools')
TABLE, RESULT, START = 35, 31, 32
for kind, text in [@{[ join ', ', @frames ]}]:
    os.write($where, struct.pack('=IHHI', len(text), kind, 0, 0) + text.encode())
os._exit(0)
END
}

my $server = start_server(location => 'miniapp_limit output=100k;');
my $note   = q{(TABLE, '{"columns": ["a", 7, "b", "a"], "rowCount": 9}')};

for my $where (3, 'tools.fileno()') {
    has_fields(
        $server->run(runner_says($where, $note, q{(RESULT, '[]')}), format => 'csv'),
        { output => "a,b\r\n", table => { columns => [qw(a b)], rowCount => 0 } },
        "an empty table has the runner's columns, given on $where"
    );
}

my $cut = q<(START, '[{"x":1},{"x":2},{"x')>;
has_fields(
    $server->run(runner_says(3, $note, $cut), format => 'csv'),
    {
        output    => "x\r\n1\r\n2\r\n",
        table     => { columns => ['x'], rowCount => 9 },
        truncated => ['result']
    },
    "a cut table has the runner's count"
);

my @lies = ('{"rowCount": 1e400}', '{"rowCount": -1, "columns": {"a": 1}}', '["rowCount", 9]', '{');
for my $lie (@lies) {
    has_fields(
        $server->run(runner_says(3, "(TABLE, '$lie')", $cut)),
        { table => { columns => ['x'], rowCount => 2 } },
        "$lie is not believed"
    );
}

has_fields(
    $server->run(runner_says(3, $note, q{(RESULT, '5')})),
    { result => 5, table => absent },
    'a note makes no table of a number'
);

my $sparse = $server->run('[{f"k{n}": n} for n in range(5000)]', format => 'csv');
has_fields(
    $sparse,
    { 'table.rowCount' => 5000, 'result.4999.k4999' => 4999, truncated => ['result'] },
    'a table whose text would be huge keeps its result'
);
cmp_ok(length $sparse->{output}, '<=', 102_400, 'its output obeys the limit');
is_json([ grep { tr/,// != 4999 } split /\r\n/, $sparse->{output} ], [], 'in whole rows');
like($sparse->{output}, qr/\r\n0,+\r\n,1,+\r\n/, 'from the first on');

run_blocks();
done_testing;

__DATA__

=== JSON is the default, and columns are the union of the keys
--- code: [{"b": 1}, {"a": None, "b": 2}]
--- reply: {"output": "[{\"b\":1},{\"a\":null,\"b\":2}]", "table": {"columns": ["b", "a"], "rowCount": 2}}

=== CSV keeps text as text, and leaves the result alone
--- code: [{"name": 'a,"b"\nc', "n": -1}, {"name": "=1+1", "n": 0.1}]
--- fields: {"format": "csv"}
--- reply: {"output": "name,n\r\n\"a,\"\"b\"\"\nc\",-1\r\n'=1+1,0.1\r\n", "result.1.name": "=1+1", "truncated": []}

=== Markdown keeps text as text
--- code: [{"a|b": "<i>\n销售"}]
--- fields: {"format": "markdown"}
--- reply: {"output": "| a\\|b |\n| --- |\n| &lt;i&gt;<br>销售 |\n"}

=== a format leaves other values alone
--- code: [{"a": 1}, 2]
--- fields: {"format": "csv"}
--- reply: {"output": "[{\"a\":1},2]"}
--- absent: table

=== a failed run has no table
--- code: 1 / 0
--- fields: {"format": "markdown"}
--- reply: {"status": "error", "output": ""}
--- absent: table

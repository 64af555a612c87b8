#!/usr/bin/perl

# How the last expression of a Python program becomes the result.

use v5.30;
use warnings;

use Encode qw(decode);
use Test::Miniapp;

my $IMPORTS = <<~'END';
    import collections, datetime as dt, decimal, enum, itertools, pathlib
    import numpy as np, pandas as pd
    END

my $server = start_server(location => 'miniapp_preload python pandas; miniapp_limit output=64k;');

sub run {
    my ($code) = @_;
    return $server->run($IMPORTS . $code);
}

# The text of the result is compared, since a parser would hide how a number was written.
my (undef, @cases) = split /^=== (.+)\n/m, decode('UTF-8', do { local $/ = undef; readline *DATA });
while (my ($name, $case) = splice @cases, 0, 2) {
    my ($code, $output) = $case =~ /\A(.*)^-> ?([^\n]*)\n+\z/ms or die "no expectation in $name\n";
    has_fields(run($code), { ok => true, output => $output, stderr => '', truncated => [] }, $name);
}

my %OVERSIZE = (
    'a long list'         => 'list(range(10**5))',
    'a huge integer'      => '1 << 10**8',
    'a list without end'  => 'type("Endless", (list,), {"__iter__": lambda _: itertools.count()})()',
    'a shared subtree'    => "x = [0]\nfor _ in range(100): x = [x, x]\nx",
    'a vast virtual array' => 'np.broadcast_to(1.5, (10**6, 10**6))',
    'nesting over 256'    => "x = []\nfor _ in range(256): x = [x]\nx",
);
for my $name (sort keys %OVERSIZE) {
    has_fields(
        run("print('kept')\n$OVERSIZE{$name}"),
        { ok => true, result => undef, stdout => "kept\n", truncated => ['result'] },
        "$name is dropped, and nothing else is"
    );
}

has_fields(
    run("x = []\nfor _ in range(255): x = [x]\nx"),
    { output => '[' x 256 . ']' x 256, truncated => [] },
    'nesting of 256 is kept'
);
has_fields(
    run('"\u3042" * 10**6'),
    { result => qr/^\x{3042}{20000,21845}\z/, truncated => ['result'] },
    'long text keeps its start'
);
has_fields(run('10**5000'), { result => '1' . '0' x 5000 }, 'an integer may have any number of digits');
has_fields(
    run('[1, type("Odd", (), {"__repr__": lambda _: 1 / 0})()]'),
    { 'result.0' => 1, 'result.1' => qr/^<__main__[.]Odd object at/ },
    'a printed form that raises falls back on the default'
);

has_fields(
    run('pd.DataFrame({"n": range(10**6), "long": "x" * 20})'),
    { table => { columns => [qw(n long)], rowCount => 10**6 }, 'result.1000.n' => 1000, truncated => ['result'] },
    'a long table keeps its first rows, and counts all'
);
has_fields(run('[{"n": 1}] * 10**5'), { 'table.rowCount' => 10**5 }, 'so does a list of dicts');
has_fields(
    run('pd.DataFrame({"text": ["x" * 10**6] * 10**4})'),
    { 'table.rowCount' => 10**4, truncated => ['result'] },
    'a vast cell is not written out for every row'
);
has_fields(
    run('pd.DataFrame(columns=["a", 1])'),
    { result => [], table => { columns => [ 'a', '1' ], rowCount => 0 } },
    'an empty table has its columns'
);

my @LABELS = (
    [ 'pd.DataFrame({"v": [1, 2, 4]}).groupby([3, 3, 7]).sum()',        [ 3, 7 ] ],
    [ 'pd.DataFrame({2023: [1], 2024: [2]}).T',                         [ 2023, 2024 ] ],
    [ 'pd.DataFrame({"n": [1, 2, 3]}).query("n != 2")',                 [ 0, 2 ] ],
    [ 'pd.Series([1, 2, 3])[::-2]',                                     [ 2, 0 ] ],
    [ 'pd.DataFrame({"n": [1, 2]}, pd.array([0, None], "Int64"))',      [ 0, undef ] ],
    [ 'pd.DataFrame({"n": [1, 2]}, [0, 1])',                            undef ],
    [ 'pd.DataFrame({"n": [1, 2]}, pd.array([0, 1], "Int64"))',         undef ],
    [ 'pd.DataFrame({"n": [1]}, pd.Index([5], name="id"))',             undef ],
    [ 'pd.DataFrame({"n": [1]}, pd.MultiIndex.from_tuples([(5, 6)]))', undef ],
);
for my $case (@LABELS) {
    my $table = run($case->[0])->{table} or die "no table from $case->[0]\n";
    is_deeply($table->{index}, $case->[1], "the row labels of $case->[0]");
}
my $cut = run('pd.DataFrame({"text": "\xe9" * 20}, range(5, 10**5))');
is_deeply($cut->{table}{index}, [ map { $_ + 5 } keys @{ $cut->{result} } ], 'a cut table has a label for each row');

done_testing;

__DATA__

=== a statement has no value
x = 1
->

=== nor has an expression inside a statement
if True: 1
->

=== text is itself
"é\"😀"
-> é"😀

=== falsy values are values
[0, "", False, [], {}, None]
-> [0,"",false,[],{},null]

=== floats are short
[0.1, 1.0, -0.0, 1e100, 1 / 3]
-> [0.1,1.0,-0.0,1e+100,0.3333333333333333]

=== what is not a number is null
[float("nan"), float("inf"), -float("inf"), decimal.Decimal("NaN"), pd.NA, pd.NaT]
-> [null,null,null,null,null,null]

=== integers beyond 64 bits are text
[2**63 - 1, -2**63, 2**63, -2**70]
-> [9223372036854775807,-9223372036854775808,"9223372036854775808","-1180591620717411303424"]

=== dates and times
[dt.date(2024, 1, 2), dt.time(3, 4), dt.datetime(2024, 1, 2, 3, 4, 5, 6, dt.timezone.utc)]
-> ["2024-01-02","03:04:00","2024-01-02T03:04:05.000006+00:00"]

=== decimals, bytes, tuples and sets
[decimal.Decimal("1.10"), b"\x00\xff", bytearray(b"a"), (1, (2,)), {3}, frozenset()]
-> ["1.10","AP8=","YQ==",[1,[2]],[3],[]]

=== subclasses are their base types
class Name(str, enum.Enum): A = "a"
[collections.Counter("aa"), collections.namedtuple("P", "x")(1), enum.IntEnum("N", "A").A, Name.A]
-> [{"a":2},[1],1,"a"]

=== keys become text
{1: 0, 2.5: 0, None: 0, False: 0, (1, "a"): 0, dt.date(2024, 1, 2): 0, np.int8(7): 0}
-> {"1":0,"2.5":0,"null":0,"false":0,"(1, 'a')":0,"2024-01-02":0,"7":0}

=== lone surrogates are replaced
{"\ud800": "a\udfffb", "control": "\0\n"}
-> {"�":"a�b","control":"\u0000\n"}

=== anything else is its printed form
[pathlib.Path("/a"), 1j, range(10**20), itertools.count(), dt.timedelta(days=1)]
-> ["/a","1j","range(0, 100000000000000000000)","count(0)","1 day, 0:00:00"]

=== a cycle is marked, and a repeat is not
shared = [1]
loop = {"twice": [shared, shared]}
loop["self"] = loop
loop
-> {"twice":[[1],[1]],"self":"{...}"}

=== numpy scalars
[np.int64(1), np.float32(0.1), np.float64("nan"), np.bool_(True), np.str_("a"), np.uint64(2**64 - 1)]
-> [1,0.1,null,true,"a","18446744073709551615"]

=== numpy arrays
[np.eye(2, dtype=int), np.array([0.1], "f4"), np.array(5), np.matrix([[1]]), np.zeros((2, 0))]
-> [[[1,0],[0,1]],[0.1],5,[[1]],[[],[]]]

=== numpy's kinds of text, of which version 2 has one more
kind = getattr(getattr(np, "dtypes", None), "StringDType", lambda: object)()
[np.array(["a", "é"], kind), np.array([["b"]], kind), np.array("c", kind), np.array(["d"]), np.array([1j])]
-> [["a","é"],[["b"]],"c",["d"],["1j"]]

=== masked values
[np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], "f4", mask=[0, 1]), np.ma.masked]
-> [[1,null],[1.0,null],null]

=== numpy dates
[np.datetime64("2024-01-02"), np.array(["2024-01-02T03:04", "NaT", "1970-01-01T00:00:00.000000001"], "M8[ns]")]
-> ["2024-01-02",["2024-01-02T03:04:00",null,"1970-01-01T00:00:00.000000001"]]

=== a DataFrame is rows, and each column keeps its type
pd.DataFrame({"n": [1, 2], "x": np.array([0.1, None], "f4"), "at": pd.to_datetime(["2024-01-02", None]),
              "maybe": pd.array([None, 3], "Int64"), "kind": pd.Categorical(["a", None])})
-> [{"n":1,"x":0.1,"at":"2024-01-02T00:00:00","maybe":null,"kind":"a"},{"n":2,"x":null,"at":null,"maybe":3,"kind":null}]

=== nullable and categorical columns
pd.DataFrame({"x": pd.array([0.1, None], "Float32"), "b": pd.array([True, None], "boolean"),
              "s": pd.array([None, "a"], "string"), "c": pd.Categorical([None, 2**60 + 1]),
              "bin": pd.cut([1, 9], [0, 5]), "few": pd.arrays.SparseArray([0.5, np.nan]), "none": pd.Categorical([None] * 2)})
-> [{"x":0.1,"b":true,"s":null,"c":null,"bin":"(0, 5]","few":0.5,"none":null},{"x":null,"b":null,"s":"a","c":1152921504606846977,"bin":null,"few":null,"none":null}]

=== columns of times
pd.DataFrame({"fine": pd.to_datetime(["2024-01-02 03:04:05.5"]), "zoned": pd.to_datetime(["2024-01-02"], utc=True),
              "span": pd.to_timedelta(["90min"]), "month": pd.period_range("2024-01", periods=1, freq="M")})
-> [{"fine":"2024-01-02T03:04:05.500000","zoned":"2024-01-02T00:00:00+00:00","span":"0 days 01:30:00","month":"2024-01"}]

=== columns of anything, under any name
pd.DataFrame({"100%s": [[1], None], 2: [dt.date(2024, 1, 2), pd.NA], None: [2**64, 1j]})
-> [{"100%s":[1],"2":"2024-01-02","None":"18446744073709551616"},{"100%s":null,"2":null,"None":"1j"}]

=== rows without columns
pd.DataFrame(index=range(2))
-> [{},{}]

=== row numbers are left out
pd.DataFrame({"n": [1, 2, 3]}).query("n != 2")
-> [{"n":1},{"n":3}]

=== labels are not
pd.DataFrame({"n": [1]}, index=["first"])
-> [{"index":"first","n":1}]

=== several levels of labels
pd.DataFrame({"a": [1], "b": ["x"], "v": [5]}).groupby(["a", "b"]).agg({"v": ["sum", "max"]})
-> [{"a":1,"b":"x","v_sum":5,"v_max":5}]

=== repeated names lose no column
pd.DataFrame([[1, 2]], columns=["a", "a"], index=pd.Index([0], name="a"))
-> [{"a.2":0,"a":1,"a.1":2}]

=== a Series is rows
[pd.Series([1]), pd.Series([1], name="n", index=[2024])]
-> [[{"value":1}],[{"index":2024,"n":1}]]

=== an Index is an array
[pd.DataFrame({"a": []}).columns, pd.Series(["x"], dtype="category").unique(), pd.DataFrame()]
-> [["a"],["x"],[]]

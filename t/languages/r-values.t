#!/usr/bin/perl

# How R's values become JSON, and JSON R's.

use v5.30;
use warnings;
use utf8;

use Encode qw(encode_utf8);
use Test::Miniapp;

my $server = start_server(location => 'miniapp_languages r; miniapp_limit output=64k;');

# `output` has the result's own text, so the form of numbers and the order of keys count.
while (my $line = <DATA>) {
    my ($code, $json) = $line =~ /^(.+?) +=> (.+)$/;
    has_fields($server->run("list($code)"), { output => "[$json]", stdout => '', stderr => '' }, $code);
}

has_fields($server->run($_), { ok => true, result => undef }, "$_ has no result") for 'x <- 1', 'print(1)', '# nothing';
has_fields($server->run("1\n2"), { result => 2, stdout => "[1] 1\n" }, 'the last value is not printed');
has_fields($server->run('lm(mpg ~ wt, mtcars)'), { result => qr/Coefficients:.*-5[.]344/s }, 'a model is its printed form');
has_fields($server->run('summary(cars)'), { result => qr/speed +dist.*Median/s }, 'and so is a summary');

has_fields(
    $server->run('head(iris[c(1, 5)], 0)'),
    { result => [], table => { columns => [qw(Sepal.Length Species)], rowCount => 0 } },
    'an empty table keeps its columns'
);
has_fields(
    $server->run('data.frame(n = 1:100000, day = as.Date("2024-01-01") + 1:100000)'),
    {
        'result.0' => { n => 1, day => '2024-01-02' },
        result     => sub { $_[0]->@* > 2000 },
        table      => { columns => [qw(n day)], rowCount => 100_000 },
        truncated  => ['result'],
    },
    'a long table keeps its leading rows and its count'
);

my %labels = (
    'read.csv(text = "id,a\n2023,1\n2024,2", row.names = 1)' => [ 2023, 2024 ],
    'cars[c(9, 2), ]'                                        => [ 9,    2 ],
    'cars[3, ]'                                              => [3],
    'ts(cbind(a = 1:2, b = 3:4), start = 2020)'              => [ 2020, 2021 ],
    map { $_ => absent } 'cars', 'cars[1:2, ]', 'mtcars[2:3, ]', 'rbind(x = c(a = 1))',
);
has_fields($server->run($_), { ok => true, 'table.index' => $labels{$_}, truncated => [] }, "the labels of $_") for sort keys %labels;

my $reversed = $server->run('data.frame(number = 1:100000)[100000:1, , drop = FALSE]');
is_json($reversed->{table}{index}, [ map { $_->{number} } $reversed->{result}->@* ], 'a cut table has a label for each row');
has_fields(
    $server->run('data.frame(a = rep(1, 8000), row.names = 1e9L + 1:8000)'),
    { 'result.7999.a' => 1, 'table.index.5000' => 1_000_005_001, truncated => ['result'] },
    'labels that do not fit are cut'
);

has_fields($server->run("cat('kept'); $_"), { ok => true, stdout => 'kept', result => undef, truncated => ['result'] }, "$_ is cut")
    for '1:2e9', 'factor(rep(1, 1e6))', 'matrix(0, 1e3, 1e3)', 'Reduce(function(a, b) list(a), 1:300)',
    'Reduce(function(a, b) list(a, a), 1:100)';
has_fields($server->run('strrep("é", 1e6)'), { result => qr/^é{30000,}$/, truncated => ['result'] }, 'text keeps its start');

my @params = (
    [ 'null',                     'NULL' ],
    [ '[1, null, 2.5]',           'c(1, NA, 2.5)' ],
    [ '["é\n", null]',            'c("é\n", NA)' ],
    [ '[true, false]',            'c(TRUE, FALSE)' ],
    [ '[1, "a", null]',           'list(1, "a", NULL)' ],
    [ '[[1, 2], []]',             'list(c(1, 2), list())' ],
    [ '{"a": {"b": null}}',       'list(a = list(b = NULL))' ],
    [ '[{"a": 1}, {"a": "x"}]',   'list(list(a = 1), list(a = "x"))' ],
    [ '"a\u0000b"',               '"a\ufffdb"' ],
);
has_fields($server->run("identical(params, $_->[1])", params => from_json(encode_utf8($_->[0]))), { result => true }, "params $_->[0]")
    for @params;

done_testing;

__DATA__
0.1, 1/3, 0.1 + 0.2, 1e21, 5e-324, 6, 1e15  => 0.1,0.3333333333333333,0.30000000000000004,1e+21,5e-324,6,1000000000000000
NA, NaN, Inf, NA_integer_, NA_character_, NULL => null,null,null,null,null,null
TRUE, 1:2, I(1), I("a"), character(), list()  => true,[1,2],[1],["a"],[],[]
"é\"\n", "\xff", iconv("é", "UTF-8", "latin1") => "é\"\n","�","é"
c(a = 1, b = 2), c(a = 1), list(a = 1, 2, a = 3) => {"a":1,"b":2},1,{"a":1,"2":2,"a.1":3}
setNames(list(), character()), list(a = NULL) => {},{"a":null}
factor(c("x", NA)), factor("y"), 1i           => ["x",null],"y","0+1i"
as.Date(c("2024-02-29", NA)), I(as.Date("0099-01-02")) => ["2024-02-29",null],["0099-01-02"]
as.POSIXct("2024-01-02 03:04:05.25", "UTC"), .POSIXct(NA) => "2024-01-02T03:04:05.25Z",null
as.POSIXlt("2024-07-02 03:04:00", "America/St_Johns") => "2024-07-02T03:04:00-02:30"
as.Date("2024-01-03") - as.Date("2024-01-01") => "2 days"
as.raw(c(0, 255)), raw()                      => "AP8=",""
structure(5e-324, class = "integer64")        => 1
matrix(1:4, 2), matrix(1), array(1:4, c(1, 2, 2)) => [[1,3],[2,4]],[[1]],[[[1,3],[2,4]]]
rbind(x = c(a = 1, b = 2))                    => [{"rowname":"x","a":1,"b":2}]
table(c("a", "b", "a")), table("a"), tapply(1:2, c("a", "b"), sum) => {"a":2,"b":1},{"a":1},{"a":1,"b":2}
table(k = c("a", "b"), n = c(1, 1))           => [{"k":"a","n":"1","Freq":1},{"k":"b","n":"1","Freq":1}]
summary(1:3)[c(1, 6)], ts(1:2)                => {"Min.":1,"Max.":3},[1,2]
data.frame(a = 1:3, b = factor("x"))[3, ]     => [{"a":3,"b":"x"}]
mtcars[1, 1:2]                                => [{"rowname":"Mazda RX4","mpg":21,"cyl":6}]
data.frame(rowname = 1, row.names = "x")      => [{"rowname.1":"x","rowname":1}]
data.frame(a = I(list(1:2, NULL)), m = I(diag(2))) => [{"a":[1,2],"m":[1,0]},{"a":null,"m":[0,1]}]
within(data.frame(a = 1), b <- data.frame(c = 2)) => [{"a":1,"b":{"c":2}}]
data.frame(), data.frame(row.names = 1:2)     => [],[{},{}]
structure(list(a = 1), class = "mine")        => {"a":1}
quote(a + b), globalenv(), numeric_version("1.2") => "a + b","<environment: R_GlobalEnv>","[1] ‘1.2’"

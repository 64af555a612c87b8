#!/usr/bin/perl

# How the last expression of a JavaScript program becomes the result.

use v5.30;
use warnings;

use Encode qw(decode);
use Test::Miniapp;

my $server = start_server(location => 'miniapp_languages javascript; miniapp_limit output=16k;');

# `output` is the result's own text, in which a number is still as it was written.
for my $case (grep {/\S/} map { decode('UTF-8', $_) } readline *DATA) {
    my ($code, $text) = $case =~ /^(.+?) +==> ?(.*)$/;
    has_fields($server->run($code =~ s/ \\n /\n/gr), { status => 'ok', output => $text, truncated => [] }, $code);
}

my %cut = (status => 'ok', stdout => "kept\n", truncated => ['result']);

sub run_cut {
    my ($code) = @_;
    return $server->run("console.log('kept'); $code");
}

has_fields(run_cut('"\u00e9".repeat(1e8)'), { %cut, result => qr/^\xe9{1000}/ }, 'a vast string keeps its start');
has_fields(run_cut('new Array(1e9)'), { %cut, result => undef }, 'a vast array is not walked');
has_fields(run_cut('let a = []; for (let i = 0; i < 1e5; i++) a = [a]; a'), \%cut, 'deep nesting');
has_fields(run_cut('let a = [1]; for (let i = 0; i < 99; i++) a = [a, a]; a'), \%cut, 'a vast tree of shared parts');
has_fields(
    run_cut('Array.from({length: 5000}, (_, n) => ({n}))'),
    { %cut, 'result.0.n' => 0, table => { columns => ['n'], rowCount => 5000 } },
    'a table keeps its leading rows and its count'
);
has_fields($server->run('[{a: 1, b: "x,y"}]', format => 'csv'), { output => qr/^a,b\r?\n1,"x,y"/ }, 'a table as CSV');
has_fields(
    $server->run('({get a() { throw new Error("in a getter") }})'),
    { status => 'error', error => qr/Error: in a getter/ },
    'a value that throws is an error'
);

done_testing;

__DATA__
const a = 6; a * 7;                                     ==> 42
const a = 6                                             ==>
"use strict"; 'text'                                    ==> text
1 + 1 // a comment                                      ==> 2
f() \n function f() { return 3 }                        ==> 3
const a = 1 \n {a, b: 2}                                ==> {"a":1,"b":2}
{ const a = 1; a + 1 }                                  ==> 2
if (params) 'yes'; else 'no'                            ==> no
try { await Promise.reject(5) } catch (e) { e } finally { 6 } ==> 5
for (const n of [1]) n                                  ==>
if (true) return 8; 9                                   ==> 8
new Promise((resolve) => setTimeout(resolve, 1, 7))     ==> 7
const a = [1]; setTimeout(() => a.push(2)); a           ==> [1]
setTimeout(() => process.exit()); 4                     ==> 4
[0.1, 1e21, -0, NaN, -Infinity, undefined, , null]      ==> [0.1,1e+21,0,null,null,null,null,null]
[2n ** 63n - 1n, -(2n ** 63n), 2n ** 63n]               ==> [9223372036854775807,-9223372036854775808,"9223372036854775808"]
['é😀"', '\ud800']                                      ==> ["é😀\"","�"]
[new Date(0), new Date(NaN)]                            ==> ["1970-01-01T00:00:00.000Z",null]
new Map([['a', new Set([1, 2])], [1, 2], [null, 3]])    ==> {"a":[1,2],"1":2,"null":3}
[Buffer.from('hi'), Uint8Array.of(0, 255).subarray(1), new ArrayBuffer(1)] ==> ["aGk=","/w==","AA=="]
[Float64Array.of(0.5, NaN), BigInt64Array.of(1n)]       ==> [[0.5,null],[1]]
[new TypeError('no'), /a/g, Symbol('s'), function f() {}, class C {}] ==> ["TypeError: no","/a/g","Symbol(s)","[Function: f]","[class C]"]
({a: undefined, b: {toJSON: (key) => key + '!'}, c: new URL('http://a/')}) ==> {"b":"b!","c":"http://a/"}
[new (class P { x = 1 }), Object.create(null), Object(1n), new String('s')] ==> [{"x":1},{},1,"s"]
const a = {}, b = [a, a]; a.b = b; b                    ==> [{"b":"[Circular]"},{"b":"[Circular]"}]
[setTimeout(() => {}), process.on('exit', () => {})]    ==> ["[Timeout]","[process]"]
JSON.stringify = Buffer = console = process = null; [1] ==> [1]

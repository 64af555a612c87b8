#!/usr/bin/perl

# Generated JavaScript and R, which their runners do not parse in one piece.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(
    http_config => 'client_max_body_size 8m;',
    location    => 'miniapp_languages javascript r; miniapp_sessions on; miniapp_limit memory=256m;',
);

sub check {
    my ($language, $name, $code, $expected, %fields) = @_;
    return has_fields($server->run($code, language => $language, %fields), $expected, "$language: $name");
}

# The plain interpreters take 140 MB and 60 MB for these.
check(js => '5 MB of statements', "let x = 0;\n" . "x += 1;\n" x 625_000 . 'x', { result => 625_000 });
check(r  => '1 MB of statements', "x <- 0\n" . "x <- x + 1\n" x 100_000 . 'x',
    { result => 100_000, 'usage.memoryBytes' => sub { $_[0] < 100e6 } });

my $adds = "x += 1\n" x 12_000;
my %results = (
    'imports and awaits' => [ "import os from 'os'; let x = 0\n${adds}x += await 1\n${adds}x + os.EOL", "24001\n" ],
    'one line'           => [ 'let x = 0;' . 'x += 1;' x 12_000 . '({ x })', { x => 12_000 } ],
    'a directive'        => [ "'a'; 'use strict'; let x = 0\n$adds;(function () { return typeof this })()", 'undefined' ],
    'a final block'      => [ "let x = 0\nif (true) {\n${adds}x }", 12_000 ],
    'a final template'   => [ "let x = 0;\n`$adds//`.length", 84_002 ],
    'a final comment'    => [ "let x = 5; x;\n/*\n$adds// */", 5 ],
    'final functions'    => [ "let x = 0\n${adds}x\n" . "function f() {}\n" x 1000, 12_000 ],
);
check(js => $_, $results{$_}[0], { result => $results{$_}[1] }) for sort keys %results;
check(js => 'a syntax error', "console.log(1); let x\n${adds}x = ;\n$adds", { stdout => '', error => qr/syntax error.*main.js:12002\n/s });
check(js => 'a session', "var x = 0\n${adds}const y = x\n$adds", { result => 24_000 }, session => 's');
check(js => 'keeps each name', 'y', { result => 12_000 }, session => 's');

$adds = "x <- x +\none\n" x 6000;
my $start = "cat('begun'); x <- 0; one <- 1\nf <- function() {\n  stop('no')\n}\n";
check(r => 'only the last value is the result', "1\n" . "pi\n" x 12_000, { result => sub { $_[0] > 3 }, stdout => sub { $_[0] =~ tr/\n// == 12_000 } });
check(r => 'one line', $start . 'x <- x + 1; ' x 9000 . "\nf()", { error => qr/\n  line 6: f\(\)/ });
check(r => 'a long comment', "x <- 0 # " . 'x <- x + 1; ' x 9000 . "\nx", { result => 0 });
check(r => 'a long text', "$start${adds}nchar('$adds') + x", { result => 84_000 });
check(r => 'a traceback', "$start${adds}f()\n$adds", { error => qr/\n  line 12005: f\(\)\n  line 3: stop/ });
check(r => "the syntax error $_", "$start$adds$_\n$adds", { stdout => '', error => qr/syntax error[.]\n\nmain[.]R:12005:/ }) for 'x <- )', q{'\d'};

done_testing;

#!/usr/bin/perl

# Each program under javascript-parity/ must print and exit through nginx as it does under plain node.

use v5.30;
use warnings;

use Encode qw(decode);
use FindBin qw($Bin);
use Test::Miniapp;
use Test::Miniapp::Plain qw(run_plain);

my $NODE  = $ENV{TEST_NODE} // '/usr/bin/node';
my $INPUT = "one\r\ntw\xc3\xb6\nthree";
my %FILES = ('scripts.txt' => 'main.js', 'endings.txt' => 'main.js', 'modules.txt' => 'main.mjs');

my $server = start_server(
    location => "miniapp_languages javascript; miniapp_runtime javascript $NODE; miniapp_tools exec;");

sub compare {
    my ($file, $title, $code) = @_;
    my $call  = $server->submit(decode('UTF-8', $code), stdin => decode('UTF-8', $INPUT));
    my $plain = run_plain($NODE, $file, $code, $INPUT);

    # The title has the exit code, so that a faulty program cannot pass by failing on both sides.
    is($plain->{exitCode}, $title =~ /\[exit (\d+)\]/ ? $1 : 0, "$title: alone") or diag($plain->{stderr});

    # Node prints an uncaught error among its own frames. The reply has it in a field apart.
    if ($plain->{stderr} =~ /^Node[.]js v/m) {
        my ($headline) = $plain->{stderr} =~ /^(\w*Error: .*)/m;
        %{$plain} = (%{$plain}, stderr => '', error => qr/^\Q$headline\E$/m);
    }
    return has_fields($call->reply, $plain, "$title: through nginx");
}

for my $table (sort keys %FILES) {
    my (undef, %programs) = split /^=== (.+)\n/m, read_file("$Bin/javascript-parity/$table");
    ok(scalar %programs, "$table has programs");
    compare($FILES{$table}, $_, $programs{$_}) for sort keys %programs;
}

done_testing;

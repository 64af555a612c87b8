#!/usr/bin/perl

# Each program under python-parity/ must print and exit through nginx as it does on the plain interpreter.

use v5.30;
use warnings;

use Encode qw(decode);
use FindBin qw($Bin);
use Test::Miniapp;
use Test::Miniapp::Plain qw(run_plain);

my $PYTHON = $ENV{TEST_PYTHON} // '/usr/bin/python3';
my $STDIN  = "first\r\nsecond \xc3\xa9\nno line end";

# The interpreter writes a traceback to standard error, and the reply has it in a field apart.
sub as_plain {
    my ($reply) = @_;
    my ($traceback) = ($reply->{error} // '') =~ /\APython \w+ error[.]\n\n(.*(?:File "|Error).*?)\n?\z/s;
    my %seen = map { $_ => $reply->{$_} } qw(exitCode stdout stderr);
    $seen{stderr} .= "$traceback\n" if defined $traceback;
    return \%seen;
}

my $server = start_server(location => "miniapp_runtime python $PYTHON;");

for my $table (glob "$Bin/python-parity/*.txt") {
    my (undef, @programs) = split /^=== (.+)\n/m, read_file($table);
    ok(scalar @programs, "$table has programs");

    while (my ($title, $code) = splice @programs, 0, 2) {
        my ($name, $exit_code) = $title =~ /^(.+?)(?: \[exit (\d+)\])?$/;
        my $call  = $server->submit(decode('UTF-8', $code), stdin => decode('UTF-8', $STDIN));
        my $plain = run_plain($PYTHON, 'main.py', $code, $STDIN);

        # So that a mistake in a program cannot pass by failing alike on both sides.
        is($plain->{exitCode}, $exit_code // 0, "$name: on its own") or diag($plain->{stderr});
        is_deeply(as_plain($call->reply), $plain, "$name: through nginx") or diag($call->body);
    }
}

done_testing;

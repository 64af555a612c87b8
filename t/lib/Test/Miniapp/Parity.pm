package Test::Miniapp::Parity;

# Compares programs through nginx with the same on a plain interpreter.

use v5.30;
use warnings;

use Encode qw(decode);
use Exporter qw(import);
use File::Temp qw(tempdir);
use POSIX ();
use Test::Miniapp;

our @EXPORT_OK = qw(compare_programs);

my $INPUT = "first\r\nsecond \xc3\xa9\nno line end";

sub start_plain {
    my ($dir, @command) = @_;
    my $pid = fork // die "fork: $!\n";
    return $pid if $pid;

    local %ENV = (PATH => '/usr/bin:/bin', LANG => 'C.UTF-8', TZ => 'UTC', HOME => $dir, TMPDIR => $dir);
    local @SIG{qw(INT PIPE QUIT)} = ('DEFAULT') x 3;
    my %streams = (stdin => [ \*STDIN, '<' ], stdout => [ \*STDOUT, '>>' ], stderr => [ \*STDERR, '>>' ]);
    open $streams{$_}[0], $streams{$_}[1], "$dir/$_" or POSIX::_exit(127) for keys %streams;
    exec @command if chdir "$dir/outputs";
    return POSIX::_exit(127);
}

sub run_plain {
    my ($code, $with) = @_;
    my $dir = tempdir(CLEANUP => 1);
    mkdir "$dir/outputs";
    write_file("$dir/$with->{file}", $code);
    write_file("$dir/stdin",         $INPUT);

    waitpid start_plain($dir, $with->{interpreter}, "$dir/$with->{file}"), 0;
    my $status = $?;
    return {
        exitCode => $status & 127 ? 128 + ($status & 127) : $status >> 8,
        map { $_ => decode('UTF-8', read_file("$dir/$_") =~ s{\Q$dir\E}{/tmp}gr) } qw(stdout stderr),
    };
}

# Each program in `programs` follows a line "=== NAME" or "=== NAME [exit N]". It is saved as `file`
# for `interpreter`. `adjust` may change the plain outcome and the reply where they are meant to differ.
sub compare_programs {
    my ($server, %with) = @_;
    my (undef, @programs) = split /^=== (.+)\n/m, $with{programs};
    ok(scalar @programs, 'there are programs');

    while (my ($title, $code) = splice @programs, 0, 2) {
        my ($name, $exit_code) = $title =~ /^(.+?)(?: \[exit (\d+)\])?$/;
        my $call  = $server->submit(decode('UTF-8', $code), stdin => decode('UTF-8', $INPUT));
        my $plain = run_plain($code, \%with);
        my $reply = $call->reply;

        # So that a mistake in a program cannot pass by failing alike on both sides.
        is($plain->{exitCode}, $exit_code // 0, "$name: on its own") or diag($plain->{stderr});
        $with{adjust}->($plain, $reply) if $with{adjust};
        is_deeply({ $reply->%{ keys %$plain } }, $plain, "$name: through nginx") or diag($call->body);
    }
    return;
}

1;

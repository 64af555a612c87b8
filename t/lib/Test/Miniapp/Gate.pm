package Test::Miniapp::Gate;

# Holds runs in flight until the test lets them go, through files in a mounted folder.

use v5.30;
use warnings;

use Test::Miniapp::Util;

use parent 'Exporter';

our @EXPORT_OK = qw(gated hold hold_running has_started release);

# Server options, with the gate added.
sub gated {
    my (%options) = @_;
    $options{http_config} .= "\nminiapp_mount \@ROOT\@/gate /gate rw;";
    $options{files}{'gate/'} = '';
    return %options;
}

# Submits a run that waits at the gate, and whose result is its name. The option "first" is code to
# run before that; the others are those of submit().
sub hold {
    my ($server, $name, %options) = @_;
    my $first = delete $options{first} // '';
    return $server->submit(<<~"END", %options);
        $first
        import os, time
        open('/gate/$name.started', 'x').close()
        while not os.path.exists('/gate/$name.released'):
            time.sleep(0.01)
        '$name'
        END
}

sub hold_running {
    my ($server, $name, %options) = @_;
    my $call = hold($server, $name, %options);
    wait_until "$name runs", sub { has_started($server, $name) || $call->is_answered };
    die "$name did not start: ", $call->body, "\n" if !has_started($server, $name);
    return $call;
}

sub has_started {
    my ($server, $name) = @_;
    return -e $server->path("gate/$name.started") ? 1 : 0;
}

sub release {
    my ($server, @names) = @_;
    write_file($server->path("gate/$_.released"), '') for @names;
    return;
}

1;

package Test::Miniapp::Demo;

# What "make demo" runs, on a free port.

use v5.30;
use warnings;

use Carp qw(croak);
use File::Temp ();
use POSIX ();
use Scalar::Util qw(weaken);
use Test::Miniapp::Server;
use Test::Miniapp::Util;

my @demos;

END { $_ && $_->DESTROY for @demos }

sub new {
    my ($class, %options) = @_;
    my $self = bless { socket => Test::Miniapp::Server::reserve_port(), output => File::Temp->new, owner => $$ }, $class;
    weaken($demos[@demos] = $self);

    local $ENV{DEMO_DIRECTIVES} = $options{http_config} // '';
    $self->{pid} = fork // croak "fork: $!";
    if ($self->{pid} == 0) {
        setpgrp;
        open STDOUT, '>&', $self->{output}
            and open STDERR, '>&', $self->{output}
            and exec 'auto/with-scratch', 'auto/demo', build_dir(), $self->port;
        POSIX::_exit(127);
    }
    wait_until 'the demo speaks', sub { $self->output =~ /curl .*\n/ || !is_alive($self->pid) };
    is_alive($self->pid) or croak 'the demo said: ', $self->output;
    return $self;
}

sub pid    { my ($self) = @_; return $self->{pid} }
sub port   { my ($self) = @_; return $self->{socket}->sockport }
sub url    { my ($self) = @_; return 'http://127.0.0.1:' . $self->port }
sub output { my ($self) = @_; return read_file($self->{output}) }

# Presses Ctrl-C, and returns the exit status.
sub interrupt {
    my ($self) = @_;
    my $pid = delete $self->{pid};
    local $? = 0;
    kill INT => -$pid;
    waitpid $pid, 0;
    return $?;
}

sub DESTROY {
    my ($self) = @_;
    return $self->{pid} && $self->{owner} == $$ && $self->interrupt;
}

1;

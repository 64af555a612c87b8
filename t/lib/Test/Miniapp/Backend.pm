package Test::Miniapp::Backend;

# An HTTP server on loopback for nginx to proxy to. Each request has a process of its own, in which
# the handler turns an HTTP::Request into (status, [headers], body).

use v5.30;
use warnings;

use Carp qw(croak);
use HTTP::Daemon ();
use HTTP::Response ();
use POSIX ();
use Test::Miniapp::Util;

sub echo {
    my ($request) = @_;
    my %headers = map { lc $_ => scalar $request->header($_) } $request->header_field_names;
    my %seen    = (
        method  => $request->method,
        uri     => $request->uri->path_query,
        headers => \%headers,
        body    => $request->content,
    );
    utf8::decode($seen{body});
    return (200, [ 'Content-Type' => 'application/json' ], to_json(\%seen));
}

sub new {
    my ($class, $handler) = @_;
    my $daemon = HTTP::Daemon->new(LocalAddr => '127.0.0.1', Listen => 128) or croak "listen: $!";
    my $pid    = fork // croak "fork: $!";
    if ($pid == 0) {
        local @SIG{qw(INT TERM HUP CHLD)} = qw(DEFAULT DEFAULT DEFAULT IGNORE);
        serve($daemon, $handler // \&echo);
        POSIX::_exit(0);
    }
    POSIX::setpgid($pid, $pid);
    return bless { pid => $pid, address => '127.0.0.1:' . $daemon->sockport }, $class;
}

sub serve {
    my ($daemon, $handler) = @_;
    while (my $client = $daemon->accept) {
        next if fork // next;
        eval { answer($client, $handler); 1 } or warn "backend: $@";
        POSIX::_exit(0);
    }
    return;
}

sub answer {
    my ($client, $handler) = @_;
    my $request = $client->get_request or return;
    my ($status, $headers, $body) = $handler->($request);
    return $client->send_response(HTTP::Response->new($status, undef, $headers, $body));
}

sub address {
    my ($self) = @_;
    return $self->{address};
}

sub stop {
    my ($self) = @_;
    kill KILL => -$self->{pid};
    return waitpid $self->{pid}, 0;
}

1;

package Test::Miniapp::Call;

# A request that has been sent, and whose response can be read later or never.

use v5.30;
use warnings;

use Carp qw(croak);
use HTTP::Response ();
use IO::Select ();
use Net::HTTP ();
use Test::Miniapp::Util;

sub new {
    my ($class, $port, $method, $uri, $headers, $body) = @_;
    my $socket = Net::HTTP->new(
        Host     => "localhost:$port",
        PeerAddr => '127.0.0.1',
        PeerPort => $port,
        Timeout  => $Test::Miniapp::Util::PATIENCE,
    ) or croak "cannot connect to nginx: $@";

    # nginx may answer and close before it has read the whole body.
    local $SIG{PIPE} = 'IGNORE';
    $socket->write_request($method, $uri, %$headers, $body // '');
    return bless { socket => $socket }, $class;
}

sub is_answered {
    my ($self) = @_;
    return !!($self->{response} || IO::Select->new($self->{socket})->can_read(0));
}

sub disconnect {
    my ($self) = @_;
    return close $self->{socket};
}

# Waits for the HTTP::Response.
sub response {
    my ($self) = @_;
    return $self->{response} if $self->{response};

    my ($status, $reason, @headers) = $self->{socket}->read_response_headers;
    my $body = '';
    while (my $size = $self->{socket}->read_entity_body(my $piece, 1 << 16) // croak "read: $!") {
        $body .= $piece if $size > 0;
    }
    $self->disconnect;
    return $self->{response} = HTTP::Response->new($status, $reason, \@headers, $body);
}

sub status {
    my ($self) = @_;
    return 0 + $self->response->code;
}

sub header {
    my ($self, $name) = @_;
    return scalar $self->response->header($name);
}

sub body {
    my ($self) = @_;
    return $self->response->content;
}

# The body, decoded from JSON.
sub reply {
    my ($self) = @_;
    return eval { from_json($self->body) } // croak 'not JSON: ', substr $self->response->as_string, 0, 1000;
}

1;

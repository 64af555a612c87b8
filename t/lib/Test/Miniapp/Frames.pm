package Test::Miniapp::Frames;

# For a suite that plays the helper, to a server with "miniapp_helper unix:PATH".

use v5.30;
use warnings;

use Exporter qw(import);
use IO::Socket::UNIX ();
use Test::Miniapp::Util;

our @EXPORT_OK = qw(listen_as_helper await_hello welcome_worker send_frame await_frame);

my %FRAME = (
    hello => 1, refused => 2, welcome => 3, log => 4, policy => 10, run => 19, reply => 21, refusal => 23,
    sandboxes => 17, call => 40, error => 44, permit => 45,
);

sub send_frame {
    my ($socket, $type, $id, $payload) = @_;
    return syswrite $socket, pack('LSSL', length($payload // ''), $FRAME{$type}, 0, $id) . ($payload // '');
}

# Skips to a frame of that type, and returns its payload.
sub await_frame {
    my ($socket, $wanted) = @_;
    local $SIG{ALRM} = sub { die "no $wanted frame arrived\n" };
    alarm 60;
    my ($size, $type, $payload) = (0, 0);
    while ($type != $FRAME{$wanted}) {
        read $socket, my $header, 12 or die "the link closed before $wanted\n";
        ($size, $type) = unpack 'LS', $header;
        read $socket, $payload, $size;
    }
    alarm 0;
    return $payload;
}

sub listen_as_helper {
    my ($path) = @_;
    my $listener = IO::Socket::UNIX->new(Local => $path, Listen => 8, Timeout => 60) or die "listen: $!\n";
    chmod 0666, $path;
    return $listener;
}

# The next worker's connection, and the settings that it greets with.
sub await_hello {
    my ($listener) = @_;
    my $control = $listener->accept or die "no worker connected: $!\n";
    return ($control, from_json(await_frame($control, 'hello')));
}

# Answers the next worker's handshake, and returns its settings. The connection stays open.
sub welcome_worker {
    my ($listener) = @_;
    state $control;
    ($control, my $hello) = await_hello($listener);
    send_frame($control, welcome => 0);
    return $hello;
}

1;

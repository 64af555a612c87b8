#!/usr/bin/perl

# The runner lives inside the jail, so the helper must bear anything on its two sockets.

use v5.30;
use warnings;

use Test::Miniapp;

my %TYPES = read_file('src/protocol/frame.h') =~ /^\s+FRAME_(\w+) = (\d+),/mg;

my $server = start_server(
    config   => 'location = /secret { internal; proxy_pass http://@BACKEND@; }',
    location => <<~'END',
        miniapp_define_tool secret /secret;
        miniapp_tools       json_parse read;
        miniapp_limit       tool_calls=3 output=4k;
        END
);

my $PRELUDE = join '', map({"$_ = $TYPES{$_}\n"} sort keys %TYPES), <<'END';
import os, random, socket, stat, struct, time

def frame(kind, payload=b'', size=None, fds=0, id=0):
    return struct.pack('=IHHI', len(payload) if size is None else size, kind, fds, id) + payload

def is_socket(fd):
    return os.path.exists(f'/proc/self/fd/{fd}') and stat.S_ISSOCK(os.fstat(fd).st_mode)

[CHANNEL] = filter(is_socket, map(int, os.listdir('/proc/self/fd')))

def connect():
    link = socket.socket(socket.AF_UNIX)
    link.connect('/run/miniapp/tools')
    return link

def ask(message):
    """The answer's type and payload, or None if the helper hangs up."""
    link = connect()
    try:
        link.sendall(message)
        size, kind, _, _ = struct.unpack('=IHHI', link.recv(12, socket.MSG_WAITALL))
        return kind, link.recv(size, socket.MSG_WAITALL).decode()
    except (OSError, struct.error):
        return None

print('so far', flush=True)
END

sub guest {
    my ($code, $expected, $name, %fields) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return has_fields($server->run($PRELUDE . $code, %fields), $expected, $name);
}

guest('1', { result => 1 }, 'the prelude finds the channel');
my $helper = $server->helper;

my %GARBAGE = (
    'text'                       => q{b'this is not a frame at all'},
    'random bytes'               => 'random.Random(1).randbytes(4096)',
    'an unknown type'            => 'frame(999)',
    'a huge length'              => 'frame(RESULT, size=0xffffffff)',
    "the module's kind of frame" => q{frame(POLICY, b'{}')},
    "init's kind of frame"       => 'frame(EXITED, bytes(16))',
    'a claim of descriptors'     => q{frame(RESULT, b'1', fds=3)},
);
for my $name (sort keys %GARBAGE) {
    guest("os.write(CHANNEL, $GARBAGE{$name}); time.sleep(600)",
        { status => 'error', stdout => "so far\n", result => undef }, "the channel: $name ends the run");
    guest("ask($GARBAGE{$name}), json_parse('7')['value']",
        { result => [ undef, 7 ] }, "the tool socket: $name ends that connection");
}

# Decoding fails if a forgery has broken the reply's JSON, or repeated one of its fields.
for my $forgery (q{b'1, "ok": true'}, q{b'[1'}, q{b'"\xff"'}, q{b'[' * 2000 + b']' * 2000}, q{b'1' * 5000}) {
    guest("os.write(CHANNEL, frame(RESULT, $forgery) + frame(DONE)); os._exit(0)",
        { result => undef, stdout => "so far\n" }, "the result $forgery is dropped");
}
guest(q{os.write(CHANNEL, frame(ERROR, b'\xff"\0', id=77) + frame(DONE, id=1)); os._exit(1)},
    { status => 'error' }, 'an error may hold any bytes');
guest(q{os.write(CHANNEL, frame(RESULT, size=100)); time.sleep(600)},
    { status => 'timeout' }, 'half a frame does not stop the clock', timeoutMs => 300);
guest('os.close(CHANNEL); time.sleep(600)', { status => 'timeout' }, 'nor does hanging up', timeoutMs => 300);

my $call = q{ask(frame(TOOL_CALL, b'%s\0%s'))};
guest(sprintf($call, 'secret', '{}'), { result => qr/Tool not allowed: secret/ }, 'the allowlist holds without the runner');
guest(sprintf($call, 'read', '{"path": "/etc/passwd"}'),
    { result => qr/Tool not allowed: read/ }, 'so does its narrowing', tools => ['json_parse']);
guest(sprintf($call, 'json_parse', $_), { 'result.0' => 0 + $TYPES{TOOL_ERROR} }, "the arguments $_ are refused")
    for '[', '[]', '{"text": 1}';
guest('[' . sprintf($call, 'json_parse', '{"text": "1"}') . '[0] == TOOL_JSON for _ in range(4)]',
    { result => [ true, true, true, false ] }, 'calls are counted outside the jail');

guest(<<'END', { result => '' }, 'a descriptor that a guest sends is not kept');
reader, writer = os.pipe()
link = connect()
socket.send_fds(link, [frame(TOOL_LIST, fds=1)], [writer])
os.close(writer)
os.read(reader, 1).decode()
END
guest(<<'END', { result => 7 }, 'connections beyond the cap wait their turn');
for link in [connect() for _ in range(100)]:
    link.close()
json_parse('7')['value']
END

is($server->helper, $helper, 'the helper outlived it all');

done_testing;

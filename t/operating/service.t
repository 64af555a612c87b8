#!/usr/bin/perl

# The helper as a service of its own, which nginx reaches by its socket.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Service;

my $server = start_server(
    files       => { 'run/' => '' },
    http_config => $Test::Miniapp::Service::DIRECTIVE,
    location    => 'miniapp_mount @ROOT@/run /data;',
);

my $service = Test::Miniapp::Service->new($server);

eventually 'nginx finds the service', sub { $server->submit('1')->status == 200 };
is((stat $server->path('run/helper.sock'))[2] & oct 777, oct 660, 'only its user and group may connect');

for my $dumpable (1, 0) {
    has_fields($server->run(<<~'END', params => $dumpable), { result => '' }, "a guest may not (dumpable $dumpable)");
        import ctypes, socket, struct
        PR_SET_DUMPABLE, HELLO = 4, 1
        assert ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, params, 0, 0, 0) == 0
        link = socket.socket(socket.AF_UNIX)
        link.connect('/data/helper.sock')
        try:
            link.sendall(struct.pack('=IHHI', 0, HELLO, 0, 0))
            answer = link.recv(1)
        except ConnectionError:
            answer = b''
        answer
        END
}

$server->stop;
ok(is_alive($service->pid), 'the service outlives nginx');
$server->start;
is($server->run('6 * 7')->{result}, 42, 'and serves the next one');

is($service->stop, 0, 'it stops cleanly on SIGTERM');
like($service->stderr, qr/unrestricted: without --mount-root/, 'it had warned that it has no roots');

done_testing;

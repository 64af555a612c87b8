#!/usr/bin/perl

# A runtime that cannot start, or whose spares keep dying, beside one that works.

use v5.30;
use warnings;

use Test::Miniapp;

my $STATUS = 'location = /status { miniapp_status; }';

subtest 'a misspelt preload' => sub {
    my $server = start_server(location => 'miniapp_languages python javascript; miniapp_preload python nunpy;', config => $STATUS);

    has_fields(
        $server->get->reply,
        {   'languages.0' => { name => 'python', version => undef, packages => [], unavailable => true },
            'languages.1.version'     => qr/^\d/,
            'languages.1.unavailable' => absent
        },
        'makes its language alone unavailable'
    );
    has_fields($server->get('/status')->reply, { ok => true, 'warnings.-1' => qr/No python jail/ }, 'the node is healthy, and warns');
    has_fields($server->run('6 * 7', language => 'javascript'), { result => 42 }, 'the other language runs');
    is($server->submit('1')->status, 503, 'its own does not');
    is(scalar(() = $server->error_log =~ /\[error\].*cannot preload "nunpy"/g), 1, 'one line says why, whatever the retries');
};

subtest 'a preload that kills each spare' => sub {
    my $server = Test::Miniapp::Server->new(
        location => 'miniapp_languages python; miniapp_runtime python @ROOT@/env/python mount=@ROOT@/env; miniapp_preload python doomed;',
        config   => $STATUS,
    );
    $server->configure(
        files => {
            'env/doomed.py' => "import signal\nsignal.signal(signal.SIGALRM, signal.SIG_DFL)\n"
                . "import os; os.register_at_fork(after_in_child=lambda: signal.setitimer(0, 0.3))\n",
            'env/python' => qq{#!/bin/sh\nPYTHONPATH=\${0%/*} exec /usr/bin/python3 "\$@"\n},
        }
    );
    chmod 0755, $server->path('env/python');
    $server->start;

    eventually 'is logged', sub { $server->error_log =~ /\[error\].*python.*keep dying/ } or diag($server->error_log);
    has_fields($server->get('/status')->reply, { ok => false, error => qr/No python jail/ }, 'and is in the status');
};

done_testing;

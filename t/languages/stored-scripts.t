#!/usr/bin/perl

# A stored script runs as it would under the plain interpreter, beside its siblings.

use v5.30;
use warnings;

use Test::Miniapp;

my %scripts = (
    'lib.py'  => "from __main__ import params\nn = params * 2\n",
    'wave.py' => "raise SystemExit('a script hid a library')\n",
    'main.py' => "import lib, sys\n[__file__, sys.argv[0], lib.n]\n",
    'bad.py'  => "\n1 / 0\n",
    'lib.js'  => "exports.n = params * 2;\n",
    'one.mjs' => "export default 1;\n",
    'main.js' => "import one from './one.mjs';\n"
      . "require.main === module && [__filename, process.argv[1], require('./lib').n * one]\n",
    'bad.js'    => "\nnull.x;\n",
    'worker.js' => <<~'END',
        const { Worker, parentPort } = require('worker_threads');
        parentPort ? parentPort.postMessage(require('./lib').n)
            : new Promise((resolve) => new Worker(__filename).on('message', resolve));
        END
    'lib.R'  => "n <- params * 2\n",
    'main.R' => <<~'END',
        path <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
        source(file.path(dirname(path), "lib.R"))
        list(path, path, n)
        END
    'bad.R'   => "\n1 +* 2\n",
    'lib.sh'  => "n=\$((PARAMS * 2))\n",
    'main.sh' => <<~'END',
        . "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
        echo "[\"$0\", \"$BASH_SOURCE\", $n]"
        END
    'bad.sh' => "\nfi\n",
);
my $server = start_server(
    files    => { map { ("apps/demo/scripts/$_" => $scripts{$_}) } keys %scripts },
    location => <<~'END',
        miniapp_root @ROOT@/apps;
        miniapp_languages python javascript r bash;
        miniapp_tools exec;
        miniapp_sessions on;
        miniapp_limit time=10s;
        END
);

my %own_name = (
    py => [ python     => 'import wave; __file__',  '/tmp/main.py' ],
    js => [ javascript => '__filename',             '/tmp/main.js' ],
    R  => [ r          => 'tail(commandArgs(), 1)', '--file=/tmp/main.R' ],
    sh => [ bash       => 'echo "\"$0\""',          '/tmp/main.sh' ],
);

for my $extension (sort keys %own_name) {
    my ($language, $code, $inline) = @{ $own_name{$extension} };
    my $path = "/opt/scripts/main.$extension";

    for my $session (undef, 'kept') {
        my $name = $session ? "$language, in a session" : $language;

        has_fields(
            $server->run(undef, script => "main.$extension", params => 21, session => $session),
            { error => absent, result => [ $path, $path, 42 ] },
            "$name: a script knows its path, and loads its sibling"
        );
        has_fields(
            $server->run(undef, script => "bad.$extension", session => $session),
            { error => qr{/opt/scripts/bad\.$extension(?:", line |: line |:)2\b} },
            "$name: an error names the script and the line"
        );
        has_fields(
            $server->run($code, language => $language, session => $session),
            { error => absent, result => $inline },
            "$name: inline code is itself again"
        );
    }
}

has_fields($server->run('import lib; lib.n', params => 2), { result => 4 }, 'inline import');
has_fields(
    $server->run(q{require('/opt/scripts/lib').n}, language => 'js', params => 2),
    { result => 4 },
    'inline require'
);
has_fields(
    $server->run(undef, script => 'worker.js', params => 2),
    { result => 4 },
    'a script starts itself in a worker, which has its globals'
);

done_testing;

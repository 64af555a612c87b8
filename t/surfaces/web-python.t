# Python in the page, beside the server. The cases are in t/surfaces/web/python.mjs.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Node;

my $server = start_server(
    files => {
        'www/index.html'                  => '<!doctype html><title>Blank</title><link rel="icon" href="/ping">',
        'www/packages/'                   => undef,
        'apps/demo/samples/prices.csv'    => "item,price\ntea,3\n",
        'apps/demo/samples/notes/été.txt' => 'summer',
    },
    http_config => <<~'END',
        types { text/html html; text/javascript js mjs; }
        log_format witness escape=json
            '{"request": "$request", "body": "$content_length$http_transfer_encoding"}';
        access_log @ROOT@/access.log witness;
        miniapp_user ada;
        END
    config => <<~'END',
        root @ROOT@/www;
        add_header Content-Security-Policy "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";
        add_header Cross-Origin-Opener-Policy same-origin;
        add_header Cross-Origin-Embedder-Policy require-corp;

        location = /plain { default_type text/html; try_files /index.html =404; add_header X-Isolated no; }
        location /mini-apps/demo/samples/ { alias @ROOT@/apps/demo/samples/; }
        END
    location => 'miniapp_root @ROOT@/apps; miniapp_sessions on;',
);

system('cp', '-RL', 'src/web/miniapp.js', 'src/web/miniapp', build_dir() . '/demo/www/pyodide', $server->path('www')) == 0
    or BAIL_OUT('cannot copy the client');
system('chmod', '-R', 'a+rX', $server->path('www'));

local $ENV{TEST_ROOT} = $server->path;
node_tests('t/surfaces/web/python.mjs', 'http://127.0.0.1:' . $server->port);

done_testing;

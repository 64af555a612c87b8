#!/usr/bin/perl

# Node's clients obey http_proxy. The proxy and the servers are the program's own, in its jail.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(location => <<~"END");
    miniapp_languages javascript;
    miniapp_limit time=10s;
    miniapp_env http_proxy  http://127.0.0.1:3128;
    miniapp_env https_proxy http://127.0.0.1:3128;
    miniapp_env no_proxy    127.0.0.2;
    miniapp_env NODE_EXTRA_CA_CERTS /tmp/inputs/site.pem;
    END

my $pem = $server->path('site.pem');
system( 'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site '
      . "-addext subjectAltName=DNS:site.test -keyout $pem -out $pem 2>/dev/null") == 0
  or BAIL_OUT('openssl failed');

my $stage = <<~'END';
    const http = require('http'), https = require('https'), net = require('net');
    const pem = require('fs').readFileSync('/tmp/inputs/site.pem');
    const tunnels = [];
    const echo = async (request, response) => {
        if (request.url === '/away') response.writeHead(302, { location: 'http://denied.test/' });
        response.end(`${request.headers.host} ${request.url} ${await text(request)}`.trim());
    };
    const proxy = http.createServer(echo).on('connect', ({ url }, near) => {
        const [, host, port] = /(.*):(\d+)/.exec(url);
        tunnels.push(url);
        if (host === 'denied.test') return near.end(`HTTP/1.1 403 ${host} is not allowed\r\n\r\n`);
        const far = net.connect(8000 + +port, '127.0.0.2', () => {
            near.write('HTTP/1.1 200 OK\r\n\r\n');
            near.pipe(far).pipe(near);
        });
        [near, far].forEach((socket) => socket.on('error', () => {}).unref());
    });
    const { text } = require('stream/consumers');
    const listen = (server, ...address) => new Promise((resolve) => {
        server.on('connection', (socket) => socket.unref()).listen(...address, resolve).unref();
    });
    await listen(proxy, 3128, '127.0.0.1');
    await listen(http.createServer(echo), 8080, '127.0.0.2');
    await listen(https.createServer({ key: pem, cert: pem }, echo), 8443, '127.0.0.2');

    const viaFetch = async (...given) => (await fetch(...given)).text();
    const viaGet = (url, options = {}) => new Promise((resolve, reject) => {
        (url.startsWith('https') ? https : http)
            .get(url, options, (response) => resolve(text(response))).on('error', reject);
    });
    END

sub gives {
    my ($code, $expected, $name) = @_;
    my $files = [ { name => 'site.pem', content => read_file($pem) } ];

    has_fields($server->run("$stage$code", files => $files),
        { error => absent, result => $expected }, $name);
    return;
}

for my $client (qw(viaFetch viaGet)) {
    gives(
        "[await $client('http://site.test/a'), await $client('https://site.test/b?c'), "
          . "await $client('http://[fd00::1]/'), tunnels]",
        [
            'site.test /a', 'site.test /b?c',
            '[fd00::1] /',  [ 'site.test:80', 'site.test:443', '[fd00::1]:80' ]
        ],
        "$client: HTTP and HTTPS take tunnels"
    );
    gives(
        "Promise.all(['http', 'https'].map((scheme) => $client(scheme + '://denied.test/')"
          . '.catch((error) => /403 denied.test is not allowed/.test(error.message))))',
        [ true, true ],
        "$client: a refusal is an error that names the host"
    );
    gives(
        "$client('https://other.test/').catch((error) => (error.cause ?? error).code)",
        'ERR_TLS_CERT_ALTNAME_INVALID',
        "$client: the certificate must be the host's"
    );
    gives(
        "[await $client('http://127.0.0.2:8080/'), await $client('http://127.0.0.1:3128/'), tunnels]",
        [ '127.0.0.2:8080 /', '127.0.0.1:3128 /', [] ],
        "$client: no_proxy and the proxy itself are reached directly"
    );
}

gives(
    q{viaFetch(new Request('https://site.test/', { method: 'POST', body: 'hello' }))},
    'site.test / hello',
    'a Request with a body'
);
gives(q{viaFetch('http://site.test/away').catch(() => tunnels.pop())},
    'denied.test:80', 'a redirect goes through the proxy too');
gives(
    <<~'END', [ 'site.test /2', ['site.test:443'] ], q{the program's own agent keeps its tunnel});
    const agent = new https.Agent({ keepAlive: true, maxSockets: 1 });
    await viaGet('https://site.test/1', { agent });
    [await viaGet('https://site.test/2', { agent }), tunnels]
    END

done_testing;

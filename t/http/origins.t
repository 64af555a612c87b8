#!/usr/bin/perl

# Which origins may call, and the CORS headers that they get.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(
    location => '',
    config   => <<~'END',
        miniapp_origins https://App.Example:443 http://localhost:3000;
        location = /own { miniapp_exec; miniapp_origins off; }
        location = /guarded {
            miniapp_exec;
            if ($arg_early) { return 401; }
            deny all;
        }
        END
);

sub from {
    my ($origin, $uri, %headers) = @_;
    return $server->submit('1', uri => $uri, headers => { Origin => $origin, %headers });
}

sub cors {
    my ($call) = @_;
    return [ $call->status, map { $call->header("Access-Control-Allow-$_") } qw(Origin Credentials) ];
}

sub preflight {
    my ($origin, $uri) = @_;
    my %asks = ('Access-Control-Request-Method' => 'POST', 'Access-Control-Request-Headers' => 'authorization');
    return $server->request(OPTIONS => $uri, user => '', headers => { Origin => $origin, %asks });
}

for my $case (
    [ 'http://site.example',       'site.example',      200 ],
    [ 'https://SITE.example',      'site.example',      200 ],
    [ 'https://site.example',      'site.example:443',  200 ],
    [ 'http://site.example:8080',  'site.example:8080', 200 ],
    [ 'http://[::1]:8080',         '[::1]:8080',        200 ],
    [ 'http://site.example:8080',  'site.example',      403 ],
    [ 'http://site.example',       'site.example:8080', 403 ],
    [ 'http://site.example',       'site.example:443',  403 ],
    [ 'http://site.example.other', 'site.example',      403 ],
    [ 'https://app.example',       'site.example',      403 ],
    [ 'null',                      'null',              403 ],
    )
{
    my ($origin, $host, $status) = @$case;
    is_json(cors(from($origin, '/own', Host => $host)), [ $status, undef, undef ], "$origin at $host");
}

is_json(cors(from($_)), [ 200, $_, 'true' ], "$_ is listed") for qw(https://app.example http://localhost:3000);
is_json(cors(from($_)), [ 403, undef, undef ], "$_ is not") for qw(http://app.example https://app.example:444);

has_fields(from('https://other.example')->reply,
    { errorCode => 'origin_not_allowed', error => qr/other[.]example/ }, 'the refusal names the origin');
is($server->get(undef, headers => { Origin => 'https://other.example' })->status, 403, 'discovery is refused too');
is($server->submit('1')->header('Vary'), 'Origin', 'answers vary by origin, also without one');

my $listed = 'https://app.example';
my $call   = $server->submit('', headers => { Origin => $listed });
is_json(cors($call), [ 400, $listed, 'true' ], 'a listed origin may read a refusal');
is($call->header('Access-Control-Expose-Headers'), 'Retry-After', 'and when to retry');
is_json(cors(from($listed, '/guarded')), [ 403, $listed, 'true' ], "and nginx's own refusals");

for my $uri ('/guarded', '/guarded?early=1') {
    $call = preflight($listed, $uri);
    is_json(cors($call), [ 204, $listed, 'true' ], "a preflight passes $uri");
    like($call->header('Access-Control-Allow-Methods'), qr/\bPOST\b/, 'with the methods');
    is($call->header('Access-Control-Allow-Headers'), 'authorization', 'and the headers that it asked for');
}

is_json(cors(preflight('https://other.example', '/mini-apps/demo/exec')), [ 403, undef, undef ], 'no other preflight does');
is_json(cors(preflight($listed, '/ping')), [ 200, undef, undef ], 'other locations are left alone');

done_testing;

#!/usr/bin/perl

# No two servers or locations share a session, and a reload does not mix them up.

use v5.30;
use warnings;

use Test::Miniapp;

my $locations = <<~'END';
    miniapp_app demo;
    location /a   { miniapp_exec; location ~ inner$ { miniapp_exec; } }
    location = /a { miniapp_exec; }
    location /b   { location ~ inner$ { miniapp_exec; } }
    location ~ /twin  { miniapp_exec; }
    location ~* /twin { miniapp_exec; }
    location /named   { try_files /missing @named; }
    location @named   { miniapp_exec; }
    END

sub servers {
    my (@heads) = @_;
    return join "\n", 'miniapp_sessions on;',
        map {"server { $_ miniapp_app demo; location = /a { miniapp_exec; } }"} @heads;
}

my @others = (
    'listen 127.0.0.1:@PORT2@;',
    'listen 127.0.0.1:@PORT2@; server_name one;',
    'listen 127.0.0.1:@PORT2@; server_name two;',
);
my $server = start_server(config => $locations, http_config => servers(@others));

my @places = (
    (map { [ 1, 'localhost', $_ ] } qw(/a /ab /a/inner /b/inner /twin /TWIN /named)),
    (map { [ 2, $_, '/a' ] } qw(localhost one two)),
);

sub run_at {
    my ($place, $code) = @_;
    my ($port, $host, $uri) = @$place;
    my $body = to_json({ code => $code, session => 's' });
    return Test::Miniapp::Call->new($server->port($port), POST => $uri, { Host => $host, 'X-User' => 'ada' }, $body)
        ->reply;
}

has_fields(run_at($_, "place = '@$_'"), { 'session.fresh' => true }, "@$_ has its own session") for @places;

$server->reload(
    config      => "location /first { miniapp_exec; } location ~ /new { miniapp_exec; }\n$locations",
    http_config => servers('listen 127.0.0.1:@PORT3@;', 'listen 127.0.0.1:@PORT2@; server_name new;', @others)
        =~ s/(listen \S+);(?= miniapp_app)/$1 default_server;/gr,
);

has_fields(run_at($_, 'place'), { result => "@$_" }, "@$_ keeps it when others are added") for @places;

done_testing;

#!/usr/bin/perl

# The shipped conf/artifacts.conf: it saves artifacts, and serves them safely to their owner.

use v5.30;
use warnings;

use MIME::Base64 qw(encode_base64);
use Test::Miniapp;
use Test::Miniapp::Shipped qw(shipped users);

my $shipped = shipped('artifacts.conf', 8080 => '@PORT2@');
my $server  = start_server(
    http_config => "miniapp_user nobody;\n$shipped",
    files       => { 'artifacts/' => '', users => users(qw(ada bob bob/../ada ..)) },
);

sub as {
    my ($user, $uri, $body) = @_;
    my %headers = $user ? (Authorization => 'Basic ' . encode_base64("$user:secret", '')) : ();
    return Test::Miniapp::Call->new($server->port(2), $body ? 'POST' : 'GET', $uri, \%headers, $body);
}

my %types = (
    'page.html'       => 'text/html; charset=utf-8',
    'chart.svg'       => 'image/svg+xml',
    'worker.js'       => 'application/octet-stream',
    'style.css'       => 'application/octet-stream',
    "caf\x{e9} #1?.csv" => 'text/csv; charset=utf-8',
);
my $code  = 'for name in params: open(name, "w").write("<script>alert(1)</script>")';
my $reply = as(ada => '/mini-apps/demo/exec', to_json({ code => $code, params => [ keys %types ] }))->reply;
my %url   = map { $_->{name} => $_->{url} } $reply->{artifacts}->@*;
is_json([ sort keys %url ], [ sort keys %types ], 'the files are saved') or diag to_json($reply);

for my $name (sort keys %types) {
    my $call = as(ada => $url{$name});
    is($call->body,                   '<script>alert(1)</script>', "$name is served");
    is($call->header('Content-Type'), $types{$name},               "as $types{$name}");
    is($call->header('X-Content-Type-Options'), 'nosniff', 'and as nothing else');
    like($call->header('Content-Security-Policy'), qr/^sandbox; default-src 'none';/, 'in a sandbox');
}

my $page = $url{'page.html'};
my ($id) = $page =~ m{^/artifacts/([^/]+)/};

is(as(undef, $page)->status, 401, 'a stranger must log in');
is(as($_, $page)->status, 404, "$_ cannot have ada's file") for qw(bob bob/../ada);
is(as(bob => "/artifacts/0/%2e%2e/%2e%2e/ada/$id/page.html")->status, 404, 'nor can a URL climb to it');
is(as(ada => $_)->status, 404, "$_ is not listed") for '/artifacts/', "/artifacts/$id/";

write_file($server->path('abc/file.txt'), 'outside');
is(as('..', '/artifacts/abc/file.txt')->status, 404, 'a user name cannot climb out');

write_file($server->path("artifacts/ada/.$id/half.txt"), 'half');
is(as(ada => "/artifacts/.$id/half.txt")->status, 404, 'an unfinished folder is not served');

symlink $server->path('users'), $server->path("artifacts/ada/$id/link.txt") or die "symlink: $!";
symlink 'ada',                  $server->path('artifacts/bob')              or die "symlink: $!";
is(as(ada => "/artifacts/$id/link.txt")->status, 403, 'a link is not followed');
isnt(as(bob => $page)->status, 200, "nor one in the place of a user's folder");

done_testing;

#!/usr/bin/perl

# What the sandbox directives accept, and what the module tells the helper, which the suite plays.

use v5.30;
use warnings;

use MIME::Base64 qw(encode_base64);
use Test::Miniapp;
use Test::Miniapp::Frames qw(listen_as_helper welcome_worker await_frame);

for (
    [ 'r http://u:hunter2@h/'                 => '"python" or "javascript"' ],
    [ 'http://u:hunter2@h/ python'            => '"python" or "javascript"' ],
    [ 'python ftp://u:hunter2@h/'             => 'starts with "http://"' ],
    [ 'python http://'                        => 'starts with "http://"' ],
    [ 'python http://u:hunter2@'              => 'the host is missing' ],
    [ 'python http://u:hunter2@h:0/'          => 'the port must be' ],
    [ 'python http://u:1/hunter2@h/'          => 'percent-encoded' ],
    [ 'python http://h/?key=hunter2'          => 'without a query' ],
    [ 'python http://$host/'                  => 'or variables' ],
    [ 'python http://u:hunter2%@h/'           => '"%25"' ],
    [ 'python http://u:hunter2@h token=x'     => 'or one token' ],
    [ 'python http://h "token=hunter2 x"'     => 'without spaces' ],
    [ 'python http://h tokn=hunter2'          => 'only the parameters' ],
    [ 'python http://h hosts=a,,b'            => 'invalid destination in "hosts"' ],
    [ 'py http://h; miniapp_registry python http://u:hunter2@h' => 'duplicate "miniapp_registry" for "python"' ],
    )
{
    my ($arguments, $words) = @$_;
    like(config_error(http_config => "miniapp_registry $arguments;"), qr/\A(?!.*hunter2).*\Q$words\E.*:\d+/s, $arguments);
}
like(config_error(http_config => 'miniapp_define_tool manage_sandbox /x;'),      qr/is reserved/,  'manage_sandbox is no tool to define');
like(config_error(config      => 'location /x { miniapp_mcp; miniapp_sandboxes; }'), qr/is duplicate/, 'a location has one handler');

my $OWN    = 'miniapp_helper unix:@ROOT@/own.sock;';
my $server = start_server(
    http_config => $OWN . <<~'END',
        miniapp_workspace w$http_x_team;
        miniapp_role      $http_x_role;
        miniapp_entitled  $http_x_paid;
        miniapp_tools     read manage_sandbox;
        miniapp_registry  python http://localhost:81/used;
        miniapp_registry  js     http://127.0.0.1/npm/ token=hunter2 hosts=a.test,*.b.test:8443;
        END
    location => 'miniapp_languages python javascript bash; miniapp_tools exec manage_sandbox; miniapp_default_sandbox $http_x_default;',
    config   => <<~'END',
        location /api/ {
            miniapp_sandboxes;
            miniapp_origins  https://app.test;
            miniapp_registry python https://a%40b:hunter2%3A@@pkgs.test/simple;
        }
        location /stored/ { miniapp_exec; miniapp_inline off; }
        location /nobody/ { miniapp_sandboxes; miniapp_workspace $http_x_team; miniapp_registry python http://localhost:81/used; }
        END
);
my $listener = listen_as_helper($server->path('own.sock'));

# The frames of a call's job, which is then dropped.
sub sent {
    my ($call, @types) = @_;
    my $link = $listener->accept or die "accept: $!";
    my %job  = map { $_ => from_json(await_frame($link, $_)) } @types;
    close $link;
    $call->response;
    return \%job;
}

sub submit {
    my (%fields) = @_;
    return $server->submit('1', %fields, headers => { 'X-Role' => 'write', ($fields{headers} // {})->%* });
}

sub refusal {
    my ($call) = @_;
    return join ' ', $call->status, $call->reply->{errorCode};
}

my $hello = welcome_worker($listener);
is($hello->{store}, 'sqlite:' . $server->path('store.sqlite'), 'sandboxes bring the default store');
is_json(
    [ map { [ $_->{runtime}{language}, $_->{registry} ] } $hello->{builders}->@* ],
    [   [ python => { url => 'https://pkgs.test/simple', hosts => ['pkgs.test:443'], authorization => 'Basic ' . encode_base64('a@b:hunter2:@', '') } ],
        [ javascript => { url => 'http://127.0.0.1/npm', hosts => [qw(127.0.0.1:80 a.test *.b.test:8443)], authorization => 'Bearer hunter2' } ],
        [ python => { url => 'http://localhost:81/used', hosts => [qw(localhost:81 127.0.0.1:81 [::1]:81)] } ],
    ],
    'each builder is sent once, those of locations that change sandboxes first'
);
unlike(to_json($hello->{policies}), qr/manage_sandbox/, 'no policy has manage_sandbox');

my %default = (headers => { 'X-Default' => 'base', 'X-Team' => 1 });
for (
    [ 'a name is trimmed',       { sandbox => ' etl ', %default }, { sandbox => 'etl',  sandboxIsDefault => absent, workspace => 'w1' } ],
    [ 'the default is marked',   {%default},                       { sandbox => 'base', sandboxIsDefault => true } ],
    [ 'bash has the default',    { language => 'bash', %default }, { sandbox => 'base',  tools            => ['exec'] } ],
    [ 'no sandbox needs no role', { headers => { 'X-Role' => '' } }, { sandbox => absent, workspace => 'w' } ],
    )
{
    my ($name, $fields, $expected) = @$_;
    has_fields(sent(submit(%$fields), 'run')->{run}, $expected, $name);
}

for (
    [ '400 invalid_field',     sandbox => ' ' ],
    [ '400 invalid_field',     sandbox => 7 ],
    [ '404 sandbox_not_found', sandbox => 'x' x 300 ],
    [ '404 sandbox_not_found', sandbox => "etl\0" ],
    [ '403 forbidden',         sandbox => 'etl', headers => { 'X-Role' => 'guest' } ],
    [ '403 forbidden',         headers => { 'X-Role' => '', 'X-Default' => 'base' } ],
    [ '403 invalid_workspace', headers => { 'X-Team' => "\xFF" } ],
    )
{
    my ($expected, %fields) = @$_;
    is(refusal(submit(%fields)), $expected, "a run gets $expected");
}
like($server->request(POST => '/stored/exec', body => { sandbox => 'etl' })->reply->{error},
    qr/cannot choose a "sandbox"/, 'stored scripts keep their packages');

for (
    [ GET    => '',           undef,               { operation => 'list', id => absent, fields => absent, 'caller.entitled' => true } ],
    [ GET    => '/sandboxes', undef,               { operation => 'get', id => 'sandboxes' } ],
    [ POST   => '',           qq(\xEF\xBB\xBF{"x": 1}), { operation => 'add', fields => { x => 1 } } ],
    [ PATCH  => '/a%22',      '{"name": 2}',       { operation => 'edit', id => 'a"', fields => { name => 2 } } ],
    [ DELETE => '/a',         undef,               { operation => 'delete', 'registries.python' => 'https://pkgs.test/simple' } ],
    )
{
    my ($method, $rest, $body, $expected) = @$_;
    my $call = $server->request($method, "/api/sandboxes$rest", body => $body, headers => { 'X-Paid' => 'yes' });
    has_fields(sent($call, 'sandboxes')->{sandboxes}, $expected, "$method /sandboxes$rest");
}

for my $paid ('', 0) {
    has_fields(
        sent($server->request(GET => '/api/sandboxes', headers => { 'X-Role' => 'any', 'X-Paid' => $paid }), 'sandboxes'),
        { 'sandboxes.caller' => { user => 'ada', workspace => 'w', role => 'any', entitled => false, surface => 'rest' } },
        "the caller is passed on unjudged, and '$paid' is not entitled"
    );
}

for (
    [ '404 not_found',          GET    => '/api/mysandboxes' ],
    [ '404 not_found',          GET    => '/api/sandboxes/' ],
    [ '404 not_found',          GET    => '/api/sandboxes/a/b' ],
    [ '405 method_not_allowed', DELETE => '/api/sandboxes' ],
    [ '405 method_not_allowed', POST   => '/api/sandboxes/a', body => '{}' ],
    [ '401 unauthenticated',    GET    => '/api/sandboxes',   user => '' ],
    [ '403 invalid_workspace',  GET    => '/nobody/sandboxes' ],
    [ '403 origin_not_allowed', GET    => '/api/sandboxes', headers => { Origin => 'https://other.test' } ],
    [ '400 invalid_body',       POST   => '/api/sandboxes', body    => '[]' ],
    [ '400 invalid_json',       POST   => '/api/sandboxes', body    => '{}, "caller": {}' ],
    [ '413 body_too_large',     POST   => '/api/sandboxes', body    => '{' . ' ' x 65_536 . '}' ],
    )
{
    my ($expected, @request) = @$_;
    is(refusal($server->request(@request)), $expected, "@request[0, 1]: $expected");
}
is($server->request(PUT => '/api/sandboxes/a')->header('Allow'), 'GET, HEAD, PATCH, DELETE', 'a 405 lists the methods');
like($server->request(OPTIONS => '/api/sandboxes/a', headers => { Origin => 'https://app.test' })->header('Access-Control-Allow-Methods'),
    qr/PATCH, DELETE/, 'so does a preflight');
unlike($server->error_log, qr/hunter2/, 'no credential is logged');

$server->reload(http_config => $OWN, location => '', config => 'location /sandboxes { miniapp_sandboxes; }');
has_fields(
    welcome_worker($listener),
    {   'builders.0.registry' => sub { $_[0]{url} =~ m{^https://(.+)/simple$} && "@{ $_[0]{hosts} }" =~ /^\Q$1\E:443 files\S+:443$/ },
        'builders.1.registry' => sub { $_[0]{url} =~ m{^https://(.*npm.*)$} && "@{ $_[0]{hosts} }" eq "$1:443" },
    },
    'the public registries are the default'
);

$server->reload(http_config => $OWN, location => '', config => '');
has_fields(welcome_worker($listener), { store => absent, builders => absent, 'policies.0' => qr/python/ }, 'no builders, if nothing uses sandboxes');
is(refusal(submit(sandbox => 'etl')), '404 sandbox_not_found', 'and no sandbox is found');

like(config_error(config => <<~'END'), qr/\A(?!.*hunter2).*different credentials/s, 'one registry, two logins');
    location /a/ { miniapp_sandboxes; miniapp_registry js https://npm.test token=hunter2; }
    location /b/ { miniapp_sandboxes; miniapp_registry js https://npm.test; }
    END

done_testing;

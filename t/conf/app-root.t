#!/usr/bin/perl

# miniapp_root: which apps exist, and the samples that discovery lists.

use v5.30;
use warnings;

use POSIX qw(mkfifo);
use Test::Miniapp;

my $server = start_server(
    files => {
        (map { ("apps/demo/samples/$_" => $_) } 'b.csv', 'a.csv', 'more/c d.txt', "caf\xc3\xa9.txt", "bad\xff"),
        (map { ("apps/large/samples/$_" => '') } 1 .. 1100),
        'apps/demo/secret.txt'            => 'not a sample',
        'apps/bare/'                      => '',
        'apps/borrower/'                  => '',
        'apps/file'                       => '',
        'teams/ada/apps/own/samples/mine' => '',
    },
    http_config => 'miniapp_root apps;',
    location    => '',
    config      => <<~'END',
        location = /unnamed { miniapp_exec; }
        location /any/      { miniapp_exec; miniapp_root off; }
        location /team/     { miniapp_exec; miniapp_root teams/$http_x_user/apps/; }
        location /linked/   { miniapp_exec; miniapp_root current; }
        END
);

my %links = (
    'current'                  => 'apps',
    'apps/alias'               => 'demo',
    'apps/borrower/samples'    => '../demo/samples',
    'apps/demo/samples/link'   => '../secret.txt',
    'apps/demo/samples/parent' => '..',
    'teams/eve'                => 'ada',
);
symlink $links{$_}, $server->path($_) or die "symlink: $!" for keys %links;
mkfifo($server->path('apps/demo/samples/fifo'), oct 644) or die "mkfifo: $!";

sub status  { my ($uri, %with) = @_; return $server->submit('1', uri => $uri, %with)->status }
sub samples { my ($uri)        = @_; return $server->get($uri)->reply->{samples} }

is(status("/mini-apps/$_/exec"), 200, "the app $_ exists") for qw(demo DEMO bare default);
is(status("/mini-apps/$_/exec"), 404, "the app $_ does not") for qw(missing file alias);
is(status('/unnamed'),           200, 'the default app needs no folder');
is(status('/any/missing/exec'),  200, 'without a root, any app exists');
is(status('/linked/demo/exec'),  200, "the operator's part of the path may be a link");

my $refusal = { ok => false, errorCode => 'app_not_found', error => 'Mini app not found.' };
is_json($server->run('1', uri => '/mini-apps/missing/exec'), $refusal, 'the refusal');
is_json($server->get('/mini-apps/missing/exec')->reply,      $refusal, 'also of discovery');

is(status('/team/own/exec'), 200, 'the root may have a variable');
is(status('/team/own/exec', user => 'bob'), 404, 'which gives each user their own apps');
is(status('/team/own/exec', user => 'eve'), 404, 'and does not lead through a link');
is(status('/team/own/exec', user => $_),    403, "or to $_") for qw(.. bob/../ada);

my $listed = [ map {"/tmp/inputs/$_"} 'a.csv', 'b.csv', "caf\x{e9}.txt", 'more/c d.txt' ];
is_json(samples('/mini-apps/demo/exec'), $listed, 'samples are the regular files, sorted');
is_json(samples('/team/own/exec'), ['/tmp/inputs/mine'], 'also under a root with a variable');
is_json(samples("/mini-apps/$_/exec"), [], "$_ has none") for qw(bare borrower default);
is(scalar samples('/mini-apps/large/exec')->@*, 1024, 'the list is bounded');

has_fields(
    $server->run('import os; [p for p in params if os.path.isfile(p)]', params => $listed),
    { result => $listed },
    'a run finds what discovery lists'
);

write_file($server->path('apps/missing/samples/new'), '');
is_json(samples('/mini-apps/missing/exec'), ['/tmp/inputs/new'], 'a new app needs no reload');

done_testing;

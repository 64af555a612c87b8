#!/usr/bin/perl

# The README's configuration, as it stands but for its folder and its backend.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Shipped qw(users login);

my ($example) = read_file('README.md') =~ /```nginx\nload_module .*?\n(.*?)```/s;
$example =~ s{/srv/users}{\@ROOT\@/homes};
$example =~ s{127[.]0[.]0[.]1:\d+}{\@BACKEND\@} or die 'the backend is not the mock';

my $server = start_server(config => $example, files => { users => users(qw(ada bob)), 'homes/ada/note' => 'hers' });

sub run_as {
    my ($user, $code) = @_;
    return $server->run($code, headers => { login($user) });
}

unlike($server->error_log, qr/\[warn\].* in \S+nginx[.]conf/, 'there is nothing to warn of');
has_fields(run_as(ada => 'open("/data/note").read()'), { result => 'hers' },    'a user sees her files');
has_fields(run_as(bob => 'orders()["uri"]'),           { result => '/orders' }, 'one without a folder calls the tool');

$server->reload(config => $example =~ s/ optional;/;/r);
has_fields(run_as(bob => '1'), { errorCode => 'mount_unavailable' }, 'without "optional" he is refused');
eventually "and the log names the path, at nginx's default level",
    sub { $server->error_log =~ m{\[error\].*cannot mount \S+/homes/bob} };

done_testing;

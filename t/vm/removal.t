#!/usr/bin/perl

# Removing the package ends the service, and keeps nginx and users' data. No suite can follow this.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Site;
use Test::Miniapp::Systemd qw(systemctl property);

my $PACKAGE = 'libnginx-mod-http-miniapp';
my @DATA    = qw(/var/lib/miniapp/store.sqlite /srv/miniapp/kept.txt);

Test::Miniapp::Site::enable_service() or die "cannot enable the service\n";
my $site = Test::Miniapp::Site->new(
    http_config => 'miniapp_helper unix:/run/miniapp/helper.sock; miniapp_mount /srv/miniapp /data rw;',
    config      => 'location /sandboxes { miniapp_sandboxes; miniapp_workspace removal; miniapp_role admin; }',
);
$site->serves('code runs');
$site->run('open("/data/kept.txt", "w", 1).write("kept\n")');
has_fields($site->request(POST => '/sandboxes', body => { name => 'kept', language => 'python' })->reply,
    { 'sandbox.name' => 'kept' }, 'a sandbox is made');

my $helper = property(miniappd => 'MainPID');
is(system('dpkg --install package.deb > /dev/null'), 0, 'the package is upgraded');
isnt(property(miniappd => 'MainPID'), $helper, '  which restarts the service');
$site->serves('  and code runs');

unlink $Test::Miniapp::Site::CONF;
for my $action (qw(remove purge)) {
    is(system("dpkg --$action $PACKAGE > /dev/null"), 0, "dpkg --$action");
    is_deeply([ $site->remains(miniappd => 'miniapp') ], [], '  leaves nothing running');
    is_deeply([ grep {-s} @DATA ], \@DATA, '  and keeps the data');
    is(property(nginx => 'ActiveState'), 'active', '  and nginx');
}
ok(systemctl(restart => 'nginx'), 'nginx starts without the module');

done_testing;

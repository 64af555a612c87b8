#!/usr/bin/perl

# The shipped miniappd.service, behind Debian's nginx.service.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Site;
use Test::Miniapp::Systemd qw(systemctl property);

is(property(miniappd => 'UnitFileState'), 'disabled', 'the package does not enable the service');
ok(Test::Miniapp::Site::enable_service(), 'the operator does');

write_file("/srv/$_/a.txt", "of $_") for qw(miniapp/data elsewhere);
chown scalar(getpwnam 'miniapp'), -1, '/srv/miniapp/data';

my $site = Test::Miniapp::Site->new(
    http_config => 'miniapp_helper unix:/run/miniapp/helper.sock; miniapp_cgroup required;',
    config      => <<~'END',
        location = /inside/exec  { miniapp_exec; miniapp_mount /srv/miniapp/data /data rw; }
        location = /outside/exec { miniapp_exec; miniapp_mount /srv/elsewhere /data; }
        location /sandboxes      { miniapp_sandboxes; miniapp_workspace team; miniapp_role admin; }
        END
);

sub helper { return property(miniappd => 'MainPID') }

sub sandboxes { return [ map { $_->{name} } $site->get('/sandboxes')->reply->{sandboxes}->@* ] }

$site->serves('code runs');
is((stat '/proc/' . helper())[4], scalar getpwnam 'miniapp', 'the helper has a user of its own');

has_fields($site->get('/status')->reply, { ok => true, map { ("isolation.$_" => true) } qw(userns seccomp landlock cgroup) },
    'the status names every layer');

subtest 'miniappd --check' => sub {
    my $check = sub { return scalar qx{systemd-run --quiet --collect --pipe --uid=miniapp @_ miniappd --check} };

    like($check->(), qr/^warn +cgroups: .* is not delegated/m, 'warns without delegation');
    is($?, 0, '  and passes');
    like($check->('-p Delegate=yes'), qr/^ok +cgroups/m, 'finds cgroups with it');

    my $switch = '/proc/sys/kernel/unprivileged_userns_clone';
    write_file($switch, 0);
    like($check->(), qr/^FAIL +user namespaces: .*unprivileged_userns_clone=1/m, "names Debian's switch");
    is($? >> 8, 1, '  and fails');
    write_file($switch, 1);
};

subtest 'mounts' => sub {
    my $copy = 'open("/data/b.txt", "w", 1).write(open("/data/a.txt").read() + "\n")';
    has_fields($site->run($copy, uri => '/inside/exec'), { status => 'ok' }, 'a folder under its root is mounted');
    is(read_file('/srv/miniapp/data/b.txt'), "of miniapp/data\n", '  and can be written');

    has_fields($site->run('open("/data/a.txt").read()', uri => '/outside/exec'),
        { ok => false, errorCode => 'mount_unavailable', result => absent }, 'one outside it is refused');
    like($site->error_log, qr{/srv/elsewhere.*mount.root}, '  and the log says why');
};

subtest 'memory' => sub {
    my $helper = helper();
    $site->limits_memory(miniappd => 'kernel');
    $site->serves('the next one is served');
    is(helper(), $helper, 'by the same helper');
};

subtest 'restarts' => sub {
    $site->request(POST => '/sandboxes', body => { name => 'kept', language => 'python' })->response;
    ok(systemctl(restart => 'miniappd'), 'systemctl restart');
    $site->serves('  and code runs');
    is_deeply(sandboxes(), ['kept'], '  and the default store is kept');

    kill KILL => helper();
    $site->serves('a killed helper is replaced');
    $site->limits_memory(miniappd => 'kernel');

    my $helper = helper();
    ok(systemctl(restart => 'nginx'), 'nginx restarts');
    $site->serves('  and code runs');
    is(helper(), $helper, '  in the same helper');
};

subtest 'stop' => sub {
    my $held = $site->submit('open("/data/started", "w"); import time; time.sleep(600)', uri => '/inside/exec');
    wait_until 'a run is in flight', sub { -e '/srv/miniapp/data/started' };

    ok(systemctl(stop => 'miniappd'), 'systemctl stop');
    is(property(miniappd => 'Result'), 'success', '  succeeds');
    is_deeply([ $site->remains(miniappd => 'miniapp'), grep {-e} '/run/miniapp/helper.sock' ], [], '  and leaves nothing');
    is($held->status,              502, 'the run in flight is lost');
    is($site->submit('1')->status, 503, 'and the next is refused');
    has_fields($site->get('/status')->reply, { ok => false, errorCode => 'helper_unavailable' }, 'as the status says');
};

systemctl(stop => 'nginx');

done_testing;

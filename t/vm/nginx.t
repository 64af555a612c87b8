#!/usr/bin/perl

# Debian's nginx.service with a helper that it starts itself: as it is, and with the drop-in.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Site;
use Test::Miniapp::Systemd qw(systemctl property);

my $DROP_IN = '/etc/systemd/system/nginx.service.d/miniapp.conf';
my $SAMPLED = qr/without cgroups, memory and cpu are sampled/;

my $site = Test::Miniapp::Site->new;

sub workers { return grep { command_line($_) =~ /^nginx: worker/ } children($site->pid) }

sub helper {
    return join ' ', grep { command_line($_) =~ /miniappd --daemon/ } children(1);
}

sub reloads {
    my @old = workers();
    ok(systemctl(reload => 'nginx'), 'systemctl reload');
    eventually '  replaces the workers', sub { workers() && !grep { is_alive($_) } @old };
    return $site->serves('  and code runs');
}

sub stops {
    ok(systemctl(stop => 'nginx'), 'systemctl stop');
    is(property(nginx => 'Result'), 'success', '  succeeds');
    return is_deeply([ $site->remains(nginx => 'www-data') ], [], '  and leaves nothing');
}

subtest 'as it is' => sub {
    $site->serves('code runs');
    like($site->error_log, qr/$SAMPLED.*nginx[.]service is not delegated; .*Delegate=yes/, 'the log says what to mend');
    has_fields($site->get('/status')->reply, { ok => true, 'isolation.cgroup' => false, warnings => qr/sampled/ },
        'and the status warns');
    $site->limits_memory(nginx => 'sampling');
    reloads();
    stops();
};

subtest 'with the drop-in, but only reloaded' => sub {
    $site->restart;
    $site->serves('code runs');
    write_file($DROP_IN, read_file('/usr/share/nginx-miniapp/systemd/nginx-delegate.conf'));
    systemctl('daemon-reload');
    reloads();

    my $seen = length $site->error_log;
    kill KILL => helper();
    $site->serves('also under the next helper');
    like(substr($site->error_log, $seen), qr/$SAMPLED.*restart/, 'which asks for a restart');
};

subtest 'with the drop-in' => sub {
    ok($site->restart, 'nginx restarts');
    $site->serves('code runs');
    has_fields($site->get('/status')->reply, { 'isolation.cgroup' => true, warnings => [] }, 'the status has no warning');
    my ($master, $helper) = ($site->pid, helper());

    $site->limits_memory(nginx => 'kernel');
    reloads() for 1, 2;
    $site->limits_memory(nginx => 'kernel');
    is_deeply([ $site->pid, helper() ], [ $master, $helper ], 'nginx and the helper have outlived all that');

    kill KILL => $helper;
    $site->serves('a killed helper is replaced');
    $site->limits_memory(nginx => 'kernel');

    ok(systemctl(restart => 'nginx'), 'systemctl restart');
    $site->serves('  and code runs');
    $site->limits_memory(nginx => 'kernel');
};

subtest 'with the drop-in, the package is upgraded' => sub {
    my ($master, $helper) = ($site->pid, helper());
    is(system('dpkg --install package.deb > /dev/null'), 0, 'dpkg succeeds');
    eventually 'the old master and helper end', sub { !is_alive($master) && !is_alive($helper) };
    $site->serves('code runs');
    $site->limits_memory(nginx => 'kernel');
    reloads();
    unlike($site->error_log, qr/$SAMPLED|\[(?:alert|emerg)\]/, 'the log has no complaint');
    stops();
};

unlink $DROP_IN;
systemctl('daemon-reload');

done_testing;

#!/usr/bin/perl

# Where no whole jail can be built, no code runs, and the log says what to mend.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Gate qw(gated has_started hold release);

sub refuses {
    my ($advice, %options) = @_;
    my $server = start_server(gated(%options));
    release($server, 'code');

    my $call = hold($server, 'code');
    is($call->status, 503, 'a run is refused');
    has_fields($call->reply, { ok => false, errorCode => qr/^[a-z_]+$/ }, 'with a code');
    like($call->header('Retry-After'), qr/^\d+$/, 'and Retry-After');
    ok(!has_started($server, 'code'), 'it did not run');
    eventually('the log has the cause', sub { $server->error_log =~ /\[(?:error|crit)\].*$advice/ })
        or diag($server->error_log);
    is($server->get('/ping')->body, 'pong', 'nginx serves on');
    return $server;
}

# A user namespace has quotas of its own, so the machine's are left alone.
sub without_namespaces {
    my ($kind) = @_;
    return (
        qw(unshare --user --map-user=1000 --map-group=1000 --keep-caps sh -c),
        "echo 0 > /proc/sys/user/max_${kind}_namespaces"
            . ' && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"', 'sh',
    );
}

for my $kind (qw(user mnt pid net ipc uts cgroup)) {
    subtest "no $kind namespaces" => sub {
        plan skip_all => lacks('userns') if lacks('userns');
        refuses(qr/namespace/, ordinary_user => 1, wrap => [ without_namespaces($kind) ]);
    };
}

subtest 'no cgroup, where one is required' => sub {
    plan skip_all => 'this user can make cgroups' if $> != 0 && !lacks('cgroup');
    refuses(qr/cgroup/, ordinary_user => 1, http_config => 'miniapp_cgroup required;');
};

subtest 'a preload that cannot be imported' => sub {
    my $server = refuses(qr/no_such_package/, location => 'miniapp_preload python no_such_package;');
    $server->reload(location => '');
    has_fields($server->run('6 * 7'), { result => 42 }, 'a reload mends it');
};

subtest 'an interpreter that only exits' => sub {
    refuses(qr/python|template/i, location => 'miniapp_runtime python /usr/bin/false;');
};

done_testing;

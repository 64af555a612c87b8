#!/usr/bin/perl

# The helper's life: started once, respawned, kept over a reload, and gone after nginx.

use v5.30;
use warnings;

use List::Util qw(any first uniq);
use Test::Miniapp;
use Test::Miniapp::Gate qw(gated hold_running release);

sub serves {
    my ($server, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return eventually $name, sub { ($server->run('6 * 7')->{result} // 0) == 42 };
}

# The folders of the cgroups that were made for these processes.
sub cgroups {
    my (@pids) = @_;
    my @lines = uniq map { read_file("/proc/$_/cgroup") =~ m{^\d+:(.*?/miniapp-[^/\n]+)}mg } @pids;
    return grep {-d} map { '/sys/fs/cgroup/' . s/://r } @lines;
}

subtest 'one helper for all workers' => sub {
    my $server = start_server(gated(main_config => 'worker_processes 3;', listen => 'reuseport',
        config => 'add_header X-Worker $pid always;'));
    my %results;
    wait_until 'each worker has had a run', sub {
        my $call = $server->submit('6 * 7');
        $results{ $call->header('X-Worker') } //= $call->reply->{result} // 'refused';
        return keys %results == 3;
    };
    is_json([ values %results ], [ 42, 42, 42 ], 'each runs code');

    my $program = $server->path('libexec/miniappd');
    eventually 'and there is one helper', sub {
        my @helpers = grep { command_line($_) =~ /^\Q$program\E / } map {m{(\d+)}} glob '/proc/[0-9]*';
        return "@helpers" eq $server->helper;
    };
};

subtest 'the worker does not block' => sub {
    my $server = start_server(gated(http_config => 'miniapp_pool running=3;'));
    my @held   = map { hold_running($server, $_, user => $_) } qw(a b);
    is($server->get('/ping')->body, 'pong', 'other locations answer during runs');

    kill STOP => $server->helper;
    my $waiting = $server->submit('len(params)', params => 'x' x 900_000);
    is($server->get('/ping')->body, 'pong', 'and while the helper is stuck');
    kill CONT => $server->helper;

    release($server, qw(a b));
    is_json([ map { $_->reply->{result} } @held, $waiting ], [ 'a', 'b', 900_000 ], 'no run is lost');
};

subtest 'the helper is killed' => sub {
    my $server = start_server(gated());
    my $held   = hold_running($server, 'held');
    my $helper = $server->helper;
    my @family = descendants($helper);

    kill KILL => $helper;
    is($held->status, 502, 'the run in flight is lost');
    has_fields($held->reply, { ok => false, errorCode => qr/^[a-z_]+$/ }, 'and says so');
    eventually 'its jails and templates die', sub { !any { is_alive($_) } @family };
    eventually 'a new helper starts unasked', sub { ($server->helper // $helper) != $helper };
    serves($server, 'and serves');
};

subtest 'the template is killed' => sub {
    my $server = start_server(gated());
    serves($server, 'at first');
    my $helper   = $server->helper;
    my $template = first { command_line($_) =~ /python/ } map { children($_) } children($helper);
    ok(kill(KILL => $template // ()), 'there is a template');

    eventually 'it dies', sub { !is_alive($template) };
    serves($server, 'a new one serves');
    is_json([ map { $server->run("$_")->{result} } 1 .. 12 ], [ 1 .. 12 ], 'also once the old spares are used up');
    is($server->helper, $helper, 'under the same helper');
};

subtest 'reload' => sub {
    my $server = start_server(gated(location => 'miniapp_env EDITION first;'));
    my $held   = hold_running($server, 'held');
    my ($helper, @old) = ($server->helper, $server->workers);

    $server->reload(location => 'miniapp_env EDITION second;');
    has_fields($server->run('import os; os.environ["EDITION"]'), { result => 'second' }, 'new runs have the new settings');
    release($server, 'held');
    has_fields($held->reply, { result => 'held' }, 'a run in flight finishes');
    eventually 'then the old worker exits', sub { !any { is_alive($_) } @old };
    serves($server, 'the new one goes on');
    is($server->helper, $helper, 'with the same helper');
};

# The harness fails a server whose worker has crashed. Each round is one try at that race.
subtest 'a worker exits while it frees a large body' => sub {
    my $server = start_server(gated(location => 'client_max_body_size 8m;'));
    my @names  = map {"round$_"} 1 .. 12;
    my @results;
    for my $name (@names) {
        my $held = hold_running($server, $name, stdin => 'x' x 5_000_000);
        $server->reload;
        release($server, $name);
        push @results, $held->reply->{result};
    }
    is_json(\@results, \@names, 'every run is answered');
};

subtest 'a graceful stop' => sub {
    my $server = start_server(gated());
    my $held   = hold_running($server, 'held');
    kill QUIT => $server->pid;
    wait_until 'the worker is shutting down', sub { !$server->workers };
    release($server, 'held');
    has_fields($held->reply, { result => 'held' }, 'waits for a run in flight');
    eventually 'and then ends nginx', sub { $server->has_exited };
};

my @ENDINGS = (
    [ 'as started',          'TERM' ],
    [ 'as started',          'KILL' ],
    [ 'as an ordinary user', 'TERM', ordinary_user => 1 ],
    [ 'without a master',    'TERM', main_config   => 'master_process off;' ],
);
for (@ENDINGS) {
    my ($how, $signal, %options) = @$_;
    subtest "$how, then SIG$signal" => sub {
        plan skip_all => lacks('spawning') if lacks('spawning');
        my $server = start_server(gated(%options));
        serves($server, 'code runs');
        my $held    = hold_running($server, 'held');
        my @family  = ($server->helper, descendants($server->helper));
        my @cgroups = cgroups(@family);
        unlike(read_file("/proc/$family[0]/status"), qr/^Uid:.*\b0\b/m, 'the helper is not root');
        ok(@cgroups, 'jails are in cgroups') if !lacks('cgroup') && !$server->drops_root;

        $server->stop($signal);
        eventually 'the helper and all jails end', sub { !any { is_alive($_) } @family };
        eventually 'their cgroups are removed', sub { !grep {-d} map { glob "$_/*" } @cgroups };

        # Only a master can remove the empty one above them.
        is_deeply([ grep {-d} @cgroups ], [], 'and so is their parent') if $signal ne 'KILL' && !$options{main_config};
    };
}

done_testing;

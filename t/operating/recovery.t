#!/usr/bin/perl

# Faults at moments that the soak meets only by chance.

use v5.30;
use warnings;

use IPC::Open2 qw(open2);
use List::Util qw(any first);
use Test::Miniapp;

my $server = start_server(
    http_config => 'miniapp_pool wait=3s; miniapp_role admin;',
    config      => 'location /sandboxes { miniapp_sandboxes; }',
    location    => 'miniapp_languages python; miniapp_sessions on;',
);

sub named {
    my ($name, @parents) = @_;
    return grep { command_line($_) =~ /^\S*$name/ } map { children($_) } @parents;
}

sub inits  { return named('miniapp-jailer', named('miniapp-jailer', $server->helper)) }
sub stores { return named('miniapp-store',  $server->helper) }

# The helper finds the request first, and only then that the victims are dead.
sub kill_behind {
    my ($send, @victims) = @_;
    kill STOP => $server->helper;
    my $call = $send->();
    $server->get('/ping')->response for 1, 2;
    kill KILL => @victims;
    wait_until 'the victims are dead', sub { !any { is_alive($_) } @victims };
    kill CONT => $server->helper;
    return $call->reply;
}

subtest 'a jail dies just before it is claimed' => sub {
    for my $session (undef, 'kept') {
        $server->run('1', session => $session);
        wait_until 'there are spares', sub { (map { children($_) } inits()) >= 2 };
        sleep 1;
        has_fields(kill_behind(sub { $server->submit('6 * 7', session => $session) }, inits()),
            { result => 42, $session ? ('session.fresh' => true) : () },
            $session ? 'a session starts afresh' : 'another spare serves');
    }
};

subtest 'a jail dies while it gets its inputs' => sub {
    $server->run('1', session => 'kept');
    my @inits = inits();
    kill STOP => @inits;
    my $call = $server->submit('input()', stdin => 'kept', session => 'kept');
    $server->get->reply;
    kill KILL => @inits;
    has_fields($call->reply, { result => 'kept', 'session.fresh' => true }, 'another gets them');
};

# The preload keeps the second jailer from being ready before it is killed.
subtest 'a jailer dies, and then the one that replaces it' => sub {
    my $own = start_server(location => 'miniapp_languages python; miniapp_preload python pandas;');
    $own->run('1');
    sleep 1;
    my ($first) = named('miniapp-jailer', $own->helper);
    kill STOP => grep { command_line($_) =~ /python/ } children($first);
    my @spares = grep { children($_) } named('miniapp-jailer', $first);
    kill KILL => @spares;
    wait_until 'the spares are dead', sub { !any { is_alive($_) } @spares };
    my $call = $own->submit('6 * 7');
    wait_until 'a jail waits for the template', sub { scalar named('miniapp-jailer', $first) };

    kill KILL => $first;
    kill KILL => wait_until 'another starts', sub { first { $_ != $first } named('miniapp-jailer', $own->helper) };
    has_fields($call->reply, { result => 42 }, 'a third serves the run that waited');
};

subtest 'an idle store process dies just before a question' => sub {
    $server->get('/sandboxes')->reply;
    has_fields(kill_behind(sub { $server->get('/sandboxes') }, stores()), { ok => true }, 'another answers');
};

subtest 'the store is stuck' => sub {
    my $pid = open2(my $from, my $to, 'sqlite3', '-cmd', '.timeout 10000', $server->path('state/store.sqlite'));
    print {$to} "BEGIN EXCLUSIVE; SELECT 'locked';\n";
    is(scalar <$from>, "locked\n", 'another program holds it');

    # One user has eight processes, and these wait for the lock for longer than the pool's "wait".
    my @calls = map { $server->get('/sandboxes') } 1 .. 9;
    my $refused = wait_until 'one is answered', sub { first { $_->is_answered } @calls };
    close $to;
    waitpid $pid, 0;

    has_fields($refused->reply, { errorCode => 'store_unavailable' }, 'a question does not queue for ever');
    eventually 'the log says why', sub { $server->error_log =~ /waited too long for its turn/ };
    has_fields($server->get('/sandboxes')->reply, { ok => true }, 'then the store serves again');
};

SKIP: {
    skip lacks('cgroup'), 1 if lacks('cgroup');
    subtest 'a jail outlasts the helper that was killed' => sub {
        $server->run('1');
        my ($controllers, $tree) = wait_until('there is a jail', sub {
            first {/miniapp-\w+\/jail-/} map { split /\n/, read_file("/proc/$_/cgroup") } inits();
        }) =~ m{^\d+:(.*?):(.*)/jail-};
        my $leftover = "/sys/fs/cgroup/$controllers$tree/jail-1-1";
        mkdir $leftover or die "cannot make $leftover: $!\n";
        my $pid = open2(my $from, my $to, 'cat');
        write_file("$leftover/cgroup.procs", $pid);

        my $helper = $server->helper;
        kill KILL => $helper;
        wait_until 'there is a new helper', sub { ($server->helper // $helper) != $helper };
        has_fields($server->run('6 * 7'), { result => 42 }, 'the next one serves');

        close $to;
        waitpid $pid, 0;
        eventually 'and removes the cgroup once it is empty', sub { !-d $leftover };
    };
}

done_testing;

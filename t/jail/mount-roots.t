#!/usr/bin/perl

# With --mount-root, nothing that nginx names reaches a host folder outside the roots.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Service;

my $COMMON = 'miniapp_languages bash; miniapp_tools exec todo_list;';

my %locations = (
    inside   => 'miniapp_mount @ROOT@/srv/data /data rw; miniapp_artifacts @ROOT@/srv/new/out/$http_x_user;',
    linked   => 'miniapp_mount @ROOT@/outside/in /data;',
    outside  => 'miniapp_mount @ROOT@/outside /data;',
    optional => 'miniapp_mount @ROOT@/outside /data optional;',
    above    => 'miniapp_mount @ROOT@ /data;',
    sibling  => 'miniapp_mount @ROOT@/srv2 /data;',
    link     => 'miniapp_mount @ROOT@/srv/out /data;',
    dots     => 'miniapp_mount @ROOT@/srv/dots /data;',
    state    => 'miniapp_mount @ROOT@/run/state/saved-artifacts /data;',
    later    => 'miniapp_mount @ROOT@/later /data; miniapp_artifacts @ROOT@/later/out;',
    app      => 'miniapp_root @ROOT@/outside; miniapp_app demo;',
    ownapp   => 'miniapp_root @ROOT@/srv; miniapp_app demo;',
    shelf    => 'miniapp_artifacts @ROOT@/outside/new/$http_x_user;',
    shelfln  => 'miniapp_artifacts @ROOT@/srv/out/new;',
    unmade   => 'miniapp_artifacts @ROOT@/later/out;',
    extra    => 'miniapp_runtime bash /usr/bin/bash mount=@ROOT@/srv/out;',
    prefix   => 'miniapp_runtime bash @ROOT@/outside/bin/bash;',
    runtime  => 'miniapp_runtime bash @ROOT@/srv/bin/bash mount=@ROOT@/srv/data;',
    store    => '',
);

sub store_at {
    my ($file) = @_;
    return (http_config => "$Test::Miniapp::Service::DIRECTIVE miniapp_store sqlite:\@ROOT\@/$file;");
}

my $server = Test::Miniapp::Server->new(
    store_at('srv/out/store.sqlite'),
    config => join("\n", $COMMON,
        map {"location /$_/ { miniapp_exec; $locations{$_} }"} sort keys %locations),
    files => {
        (map { $_ => '' } qw(run/ run/state/ run/state/saved-artifacts/ srv/ srv/data/ srv/bin/ srv2/)),
        (map { $_ => '' } qw(outside/ outside/bin/)),
        (map { ("$_/demo/samples/a" => 'sample') } qw(srv outside)),
        'srv/data/a' => 'inside',
    },
);
my $root = $server->path;
symlink "$root/outside",  "$root/srv/out";
symlink '../outside',     "$root/srv/dots";
symlink "$root/srv/data", "$root/outside/in";
symlink '/usr/bin/bash',  "$root/$_/bin/bash" for qw(srv outside);

# A batch that has expired, as a helper without roots would have recorded it.
my $batch = 'a' x 32;
$server->make_dir("outside/$batch");
write_file("$root/run/state/saved-artifacts/1-$batch", to_json({ version => 1, base => "$root/outside" }));

# srv/out is a link that a guest could have left in the place of a root within a root.
my $service = Test::Miniapp::Service->new($server, map { ('--mount-root', "$root/$_") } qw(srv/ srv/out run later));
$server->start;

sub run_at {
    my ($location, $code) = @_;
    return $server->submit($code // 'true', uri => "/$location/exec", language => 'bash');
}

sub is_logged {
    my ($folder) = @_;
    return eventually "the log names $folder and the flag",
        sub { ($server->error_log . $service->stderr) =~ m{\Q$root/$folder\E[^:\n]*: no --mount-root} };
}

has_fields(run_at(inside => 'cat /data/a; echo b > /data/b; echo c > c')->reply,
    { stdout => 'inside', 'artifacts.0.url' => qr{/c$} }, 'a folder in a root is mounted, and artifacts are saved');
is(read_file("$root/srv/data/b"), "b\n", 'it can be written');
is(run_at(linked  => 'cat /data/a')->reply->{stdout},          'inside', 'a link may lead into a root');
is(run_at(ownapp  => 'cat /tmp/inputs/a')->reply->{stdout},    'sample', 'an app in a root has its samples');
is(run_at(runtime => "cat $root/srv/data/a")->reply->{stdout}, 'inside', 'a runtime may lie in a root');
unlike($service->stderr, qr/unrestricted/, 'the service does not call itself unrestricted');

for my $case (
    [ outside => 403, 'outside' ], [ optional => 403 ], [ above => 403, '' ], [ sibling => 403, 'srv2' ],
    [ link => 403, 'srv/out' ], [ dots => 403, 'srv/dots' ], [ state => 403, 'run/state' ], [ app => 403 ],
    [ shelf => 503, 'outside/new' ], [ shelfln => 503, 'srv/out/new' ], [ unmade => 503, 'later/out' ],
    [ extra => 503, 'srv/out for the bash runtime' ], [ prefix => 503, 'outside/bin' ],
    )
{
    my ($location, $status, $folder) = @$case;
    is(run_at($location)->status, $status, "refused: $locations{$location}");
    is_logged($folder) if $folder;
}
ok(!-e "$root/$_", "$_ was not made") for qw(outside/new later);

$server->make_dir('later');
is(run_at('later')->status, 200, 'a root counts once it exists');

is_logged("outside//$batch");
ok(-d "$root/outside/$batch", 'expiry removes nothing outside');

sub store_answers { return run_at(store => 'tool call todo_list {}')->reply->{stdout} =~ /todoCount/ }

ok(!store_answers(), 'a store outside is refused');
is_logged('srv/out/store.sqlite');
ok(!-e "$root/outside/store.sqlite", 'and not made');

write_file("$root/outside/empty", '');
chmod 0666, "$root/outside/empty";
symlink "$root/outside/empty", "$root/srv/link.sqlite";
$server->configure(config => "$COMMON location /store/ { miniapp_exec; }");
$server->reload(store_at('srv/link.sqlite'));
ok(!store_answers() && -z "$root/outside/empty", 'so is one that is itself a link');

for my $file (qw(srv/store.sqlite run/state/store.sqlite)) {
    $server->reload(store_at($file));
    ok(store_answers() && -s "$root/$file", "$file is allowed");
}

# After a rollback, SQLite deletes the "super-journal" that the journal names.
my $victim = write_file("$root/outside/victim", 'kept');
my $magic  = pack 'H*', 'd9d505f920a163d7';
my $header = pack 'a8 N5 x484', $magic, 0, 0, (-s "$root/run/state/store.sqlite") / 4096, 512, 4096;
my $forged = write_file("$root/run/state/store.sqlite-journal",
    $header . pack('N a* N N a8', 0, $victim, length $victim, unpack('%32C*', $victim), $magic));
chmod 0666, $victim, $forged;
store_answers();
ok(!-e $forged && -e $victim, 'a forged journal deletes no file outside');

for my $bad ('', 'srv') {
    like(qx{$root/libexec/miniappd --state $root/unused --mount-root '$bad' 2>&1},
        qr/--mount-root takes an absolute path/, "the root '$bad' is an error");
    is($? >> 8, 2, 'with status 2');
}

$service->stop;
done_testing;

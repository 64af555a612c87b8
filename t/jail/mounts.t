#!/usr/bin/perl

# Host folders in a jail.

use v5.30;
use warnings;

use Test::Miniapp;

my %mounts = (
    own      => '@ROOT@/users/$http_x_user /data',
    rw       => '@ROOT@/users/$http_x_user /data rw',
    optional => '@ROOT@/users/$http_x_user /data optional',
    deep     => '@ROOT@/users/$http_x_user/notes /data',
    segment  => '@ROOT@/users/$http_x_folder /data optional',
    linked   => '@ROOT@/link-to-users/$http_x_user /data',
    writable => '@ROOT@ /data rw',
    small    => '@ROOT@/users/$http_x_user /data rw; miniapp_limit disk=1m',
    any      => '@ROOT@/$http_x_folder /data',
    all      => '@ROOT@ /data',
    nested   => '@ROOT@/shared /srv/app/shared; miniapp_mount @ROOT@/users/$http_x_user /srv/app/mine',
);
my $server = start_server(
    config => join("\n", map {"location = /$_/exec { miniapp_exec; miniapp_mount $mounts{$_}; }"} sort keys %mounts),
    files  => {
        'users/ada/'            => '',
        'users/ada/a.txt'       => 'of ada',
        'users/ada/notes/a.txt' => 'a note',
        'users/bob/a.txt'       => 'of bob',
        'users/locked/a.txt'    => 'locked',
        'shared/a.txt'          => 'shared',
        'private/a.txt'         => 'private',
    },
);
my %links = (
    'link-to-users'      => 'users',
    'users/absolute'     => $server->path('private'),
    'users/sibling'      => 'ada',
    'users/bob/notes'    => '../ada/notes',
    'users/ada/absolute' => $server->path('private/a.txt'),
    'users/ada/relative' => '../bob/a.txt',
);
symlink $links{$_}, $server->path($_) or die "symlink: $!" for keys %links;
chmod 0, $server->path('users/locked/a.txt');

# The value of a Python expression at a location, or the name of its errno.
sub outcome {
    my ($location, $expression, %with) = @_;
    my $reply = $server->run(<<~"END", uri => "/$location/exec", %with);
        import errno, os
        try:
            value = $expression
        except OSError as error:
            value = errno.errorcode[error.errno]
        value
        END
    return $reply->{ok} ? $reply->{result} : $reply->{error};
}

sub status {
    my ($location, %with) = @_;
    return $server->submit('1', uri => "/$location/exec", %with)->status;
}

my $read = 'open("/data/a.txt").read()';

is(outcome(own => $read, user => $_), "of $_", "$_ has their own folder") for qw(ada bob ada);
is(outcome(deep   => $read), 'a note', 'a path may go on after the variable');
is(outcome(linked => $read), 'of ada', 'links are followed before the first variable');
is_json(outcome(nested => '[open(f"/srv/app/{d}/a.txt").read() for d in ("shared", "mine")]'),
    [ 'shared', 'of ada' ], 'several mounts, at new paths');
is(outcome(own => 'os.listdir("/srv/app")'), 'ENOENT', 'another location has none of them');
is(outcome(own => 'open("/data/a.txt").read()', user => 'locked'),
    'EACCES', "the helper's user decides what can be read");

is(outcome(own => $_), 'EROFS', "read-only: $_")
    for 'open("/data/new", "w")', 'os.remove("/data/a.txt")', 'os.mkdir("/data/new")';
is(outcome(rw => 'open("/data/new", "w", 1).write("kept\n")'), 5, 'rw can be written');
is(read_file($server->path('users/ada/new')), "kept\n", 'and the host has the file');
isnt((stat $server->path('users/ada/new'))[4], 0, 'which root does not own');
is(outcome(small => 'open("/data/big", "wb").truncate(2 << 20)'), 'EFBIG', 'no file there exceeds disk');
is(outcome(rw => 'os.statvfs("/data").f_flag & (os.ST_NOSUID | os.ST_NODEV) == os.ST_NOSUID | os.ST_NODEV'),
    true, 'a mount is nosuid and nodev');

is(status(own => user => 'eve'), 403, 'a missing folder is refused');
is(outcome(optional => $read, user => 'eve'), 'ENOENT', 'unless it is optional');
is(outcome(optional => $read),                'of ada', 'an optional folder that exists is mounted');

is(status(own  => user => $_),    403, "no $_ link in a variable's segment") for qw(absolute sibling);
is(status(deep => user => 'bob'), 403, 'nor in a segment after it');
is(status(segment => headers => { 'X-Folder' => $_ }), 403, "\"$_\" is not one segment")
    for '', '.', '..', '../private', 'ada/notes';

is(outcome(own => "open('/data/$_').read()"), 'ENOENT', "/data/$_ does not lead out of the mount")
    for qw(absolute relative ../bob/a.txt);

is(outcome(all => 'open("/data/shared/a.txt").read()'), 'shared', 'a mount may hold the state folder');
ok(-S $server->path('state/helper.sock'), "which has the helper's socket");
like(outcome(all => "os.stat('/data/state/$_').st_mode"), qr/^(?:ENOENT|EACCES)$/, "but $_ stays covered")
    for qw(helper.sock helper.lock);
is(status(any => headers => { 'X-Folder' => 'state' }), 403, 'the state folder itself is refused');
is(status('writable'), 403, 'so is a writable folder that holds it');

done_testing;

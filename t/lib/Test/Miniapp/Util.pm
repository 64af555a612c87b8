package Test::Miniapp::Util;

# Files, JSON, waiting, and what the machine can do.

use v5.30;
use warnings;

use Carp qw(croak);
use Cpanel::JSON::XS ();
use File::Basename qw(dirname);
use File::Path qw(make_path);
use File::Spec ();
use Test::More ();
use Time::HiRes qw(sleep time);

use parent 'Exporter';

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(
    build_dir read_file write_file to_json from_json true false absent is_json has_fields
    wait_until eventually is_alive children descendants command_line lacks
);
## use critic

# Seconds before a wait, and an expectation, give up. Only a failing test waits this long.
our $PATIENCE   = 60 * ($ENV{TEST_PATIENCE} || 1);
our $EVENTUALLY = $PATIENCE / 2;

# Under systemd, each server's helper is "spawned" by nginx in a delegated scope, or is a "service".
our $SYSTEMD = $ENV{TEST_SYSTEMD} // '';
croak 'TEST_SYSTEMD must be "spawned" or "service"' if $SYSTEMD !~ /^(?:spawned|service|)\z/;

our $NOBODY    = 65_534;
our @AS_NOBODY = ('setpriv', "--reuid=$NOBODY", "--regid=$NOBODY", '--clear-groups');

my $JSON = Cpanel::JSON::XS->new->utf8->canonical->allow_nonref->max_depth(1024);

sub true  { return Cpanel::JSON::XS::true }
sub false { return Cpanel::JSON::XS::false }

# What has_fields finds where a reply has no such field.
sub absent { return state $absent = \'absent' }

sub to_json   { my ($value) = @_; return $JSON->encode($value) }
sub from_json { my ($text)  = @_; return $JSON->decode($text) }

sub build_dir { return File::Spec->rel2abs($ENV{BUILD} // 'build') }

# A file that is missing reads as empty, as a log or an entry of /proc may be.
sub read_file {
    my ($path) = @_;
    open my $file, '<:raw', $path or return '';
    my $bytes = do { local $/ = undef; <$file> };
    close $file;
    return $bytes // '';
}

sub write_file {
    my ($path, $bytes) = @_;
    make_path(dirname $path);
    open my $file, '>:raw', $path or croak "cannot write $path: $!";
    print {$file} $bytes;
    close $file or croak "cannot write $path: $!";
    return $path;
}

# Compares as JSON, so that 1, "1" and true all differ.
sub is_json {
    my ($got, $expected, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return Test::More::is(to_json($got), to_json($expected), $name);
}

# One test of some fields of a reply. A key may be a path, as in "usage.cpuMs" or "tools.0.name".
# A value is compared as JSON, unless it is a pattern or a predicate. So undef expects null, and
# only `absent` matches a field that is not there.
sub has_fields {
    my ($reply, $expected, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my @wrong = grep { !matches(field($reply, $_), $expected->{$_}) } sort keys %$expected;
    return 1 if Test::More::ok(ref $reply && !@wrong, $name);

    Test::More::diag("$_ should be ", show($expected->{$_})) for @wrong;
    Test::More::diag('the reply is ', substr to_json($reply), 0, 3000);
    return 0;
}

sub is_absent {
    my ($value) = @_;
    return ref $value eq 'SCALAR' && $value == absent;
}

sub show {
    my ($value) = @_;
    return 'absent' if is_absent($value);
    return ref($value) =~ /Regexp|CODE/ ? $value : to_json($value);
}

sub field {
    my ($value, $path) = @_;
    for my $key (split /[.]/, $path) {
        my $is_list = ref $value eq 'ARRAY';
        return absent if $is_list ? $key >= @$value : ref $value ne 'HASH' || !exists $value->{$key};
        $value = $is_list ? $value->[$key] : $value->{$key};
    }
    return $value;
}

sub matches {
    my ($got, $wanted) = @_;
    return show($got) eq show($wanted) if ref($wanted) !~ /Regexp|CODE/;
    return 0                           if !defined $got || is_absent($got);
    return !!$wanted->($got)           if ref $wanted eq 'CODE';
    return !!((ref $got ? to_json($got) : $got) =~ $wanted);
}

sub poll {
    my ($seconds,  $condition) = @_;
    my ($deadline, $pause)     = (time + $seconds, 0.002);
    my $value = $condition->();
    while (!$value && time < $deadline) {
        sleep $pause;
        $pause *= 1.5 if $pause < 0.05;
        $value = $condition->();
    }
    return $value;
}

# Returns the condition's first true value, or dies.
sub wait_until {
    my ($what, $condition) = @_;
    return poll($PATIENCE, $condition) || croak "gave up waiting until $what";
}

# A test that passes as soon as the condition holds.
sub eventually {
    my ($name, $condition) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return Test::More::ok(poll($EVENTUALLY, $condition), $name);
}

# A zombie is not alive: a container's init may never reap it.
sub is_alive {
    my ($pid) = @_;
    return !!(read_file("/proc/$pid/status") =~ /^State:\s+[^ZX\s]/m);
}

sub command_line {
    my ($pid) = @_;
    return read_file("/proc/$pid/cmdline") =~ tr/\0/ /r;
}

sub children {
    my ($parent) = @_;
    return grep { read_file("/proc/$_/stat") =~ /.*\) [^ZX] (\d+)/s && $1 == $parent }
        map { m{(\d+)$} } glob '/proc/[0-9]*';
}

sub descendants {
    my ($pid) = @_;
    return map { ($_, descendants($_)) } children($pid);
}

my %LACKS = (
    root   => sub { $> != 0 && 'needs root' },
    userns => sub {
        my @as = $> == 0 ? @AS_NOBODY : ();
        qx{@as unshare --user --map-root-user true 2>&1} ne '' && 'needs user namespaces for any program';
    },
    cgroup => sub {
        my $v1 = read_file('/proc/self/cgroup') =~ /^\d+:memory:(.*)/m && -w "/sys/fs/cgroup/memory$1";
        my $v2 = read_file('/proc/self/cgroup') =~ /^0::(.*)/m
            && -w "/sys/fs/cgroup$1"
            && read_file("/sys/fs/cgroup$1/cgroup.subtree_control") =~ /\bmemory\b/;
        !$v1 && !$v2 && !$SYSTEMD && 'needs a cgroup with the memory controller to create cgroups in';
    },
    spawning => sub { $SYSTEMD eq 'service' && 'needs a helper that nginx starts' },

    # landlock_create_ruleset(NULL, 0, LANDLOCK_CREATE_RULESET_VERSION)
    landlock => sub { syscall(444, 0, 0, 1) < 1 && 'needs a kernel with Landlock' },
);

# Why a test that needs these features must be skipped, or false.
sub lacks {
    my (@features) = @_;
    my ($reason) = grep {$_} map { ($LACKS{$_} // croak "unknown feature $_")->() } @features;
    return $reason;
}

1;

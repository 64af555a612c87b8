package Test::Miniapp::Postgres;

# A throwaway PostgreSQL cluster in a scratch folder, on loopback and on a socket in that folder.
# The socket trusts everyone, and loopback asks for passwords. The superuser is "postgres", with
# the password $PASSWORD. The cluster is gone when its variable is.

use v5.30;
use warnings;

use Carp qw(croak);
use File::Path ();
use File::Temp qw(tempdir);
use List::Util qw(first);
use POSIX qw(WNOHANG);
use Scalar::Util qw(weaken);
use Test::Miniapp::Server;
use Test::Miniapp::Util;

our $PASSWORD = 'superuser-secret';

my $NOBODY = $Test::Miniapp::Util::NOBODY;
my @AS     = $> == 0 ? @Test::Miniapp::Util::AS_NOBODY : ();
my $BIN    = first { -x "$_/initdb" } reverse glob '/usr/lib/postgresql/*/bin';

my @clusters;

END { $_ && $_->DESTROY for @clusters }

# A running cluster. Each argument is a further line of postgresql.conf.
sub new {
    my ($class, @settings) = @_;
    $BIN or croak 'PostgreSQL is not installed';
    my $root = tempdir('postgres-XXXXXX', DIR => $ENV{MINIAPP_SCRATCH} // '/tmp');
    my $self = bless { root => $root, owner => $$, port => Test::Miniapp::Server::reserve_port() }, $class;
    weaken($clusters[@clusters] = $self);

    chmod 0755, $root;
    chown $NOBODY, $NOBODY, $root if @AS;
    write_file("$root/password", $PASSWORD);
    my @options = qw(-D data -U postgres --pwfile=password -E UTF8 --no-locale --no-sync);
    waitpid $self->spawn('log', 'initdb', @options, qw(--auth-local=trust --auth-host=scram-sha-256)), 0;
    $? == 0 or croak 'initdb failed: ', $self->server_log;

    write_file("$root/data/postgresql.conf", join "\n", <<~"END", @settings, '');
        listen_addresses = '127.0.0.1'
        port = @{[ $self->port ]}
        unix_socket_directories = '$root'
        dynamic_shared_memory_type = mmap
        shared_buffers = 16MB
        fsync = off
        autovacuum = off
        timezone = 'UTC'
        END
    return $self->start;
}

sub spawn {
    my ($self, $log, $program, @arguments) = @_;
    my $pid = fork // croak "fork: $!";
    return $pid if $pid;

    local %ENV = (PATH => $ENV{PATH}, PGCLIENTENCODING => 'UTF8');
    chdir $self->{root}
        and open(STDIN,  '<',  '/dev/null')
        and open(STDOUT, '>>', $log)
        and open(STDERR, '>&', \*STDOUT)
        and exec 'setpriv', @AS[ 1 .. $#AS ], '--pdeathsig=QUIT', "$BIN/$program", @arguments;
    return POSIX::_exit(127);
}

sub start {
    my ($self) = @_;
    my $pid = $self->{pid} = $self->spawn('log', 'postgres', '-D', 'data');
    wait_until 'PostgreSQL is ready', sub {
        waitpid($pid, WNOHANG) and croak 'PostgreSQL did not start: ', $self->server_log;
        read_file("$self->{root}/data/postmaster.pid") =~ /\A$pid\n.*^ready/ms;
    };
    return $self;
}

# INT is a fast shutdown, and QUIT an immediate one.
sub stop {
    my ($self, $signal) = @_;
    my $pid = delete $self->{pid} or return $self;
    kill $_, $pid for $signal // 'INT', 'CONT';
    waitpid $pid, 0;
    return $self;
}

sub restart {
    my ($self) = @_;
    return $self->stop->start;
}

sub pid        { my ($self) = @_; return $self->{pid} }
sub port       { my ($self) = @_; return $self->{port}->sockport }
sub socket_dir { my ($self) = @_; return $self->{root} }
sub server_log { my ($self) = @_; return read_file("$self->{root}/log") }

# The superuser's URI, over loopback.
sub uri {
    my ($self, $database) = @_;
    return "postgresql://postgres:$PASSWORD\@127.0.0.1:" . $self->port . '/' . ($database // 'postgres');
}

# Runs a script of UTF-8 bytes, and returns its rows as "a|b" lines. Dies of any error.
sub psql {
    my ($self, $script, %as) = @_;
    my @login = ('-h', $self->{root}, '-p', $self->port, '-U', $as{user} // 'postgres');
    write_file("$self->{root}/script.sql", $script);
    unlink "$self->{root}/psql.out";

    my @options = ('-d', $as{database} // 'postgres', qw(-XAtq -v ON_ERROR_STOP=1 -f script.sql));
    waitpid $self->spawn('psql.out', 'psql', @login, @options), 0;
    my $output = read_file("$self->{root}/psql.out");
    $? == 0 or croak "psql failed: $output";
    return $output =~ s/\n\z//r;
}

# Our tables and their rows as SQL, without comments and settings.
sub pg_dump {
    my ($self, $database) = @_;
    my @options = ('-h', $self->{root}, '-p', $self->port, qw(-U postgres --no-owner --inserts --table=miniapp*));
    waitpid $self->spawn("$database.sql", 'pg_dump', @options, $database), 0;
    my $output = read_file("$self->{root}/$database.sql");
    $? == 0 or croak "pg_dump failed: $output";
    return $output =~ s/^(?:--.*|SET .*|SELECT pg_catalog.*|\\.*|)\n//mgr;
}

sub DESTROY {
    my ($self) = @_;
    return if $self->{owner} != $$ || $self->{destroyed}++;
    local ($?, $!) = (0, 0);
    $self->stop('QUIT');
    File::Path::remove_tree($self->{root}) if !$ENV{TEST_KEEP};
    return;
}

1;

package Test::Miniapp::Store;

# A store as its host application sees it, on either engine, and servers that read it.

use v5.30;
use warnings;

use Carp qw(croak);
use File::Temp ();
use Test::Miniapp;
use Test::Miniapp::Postgres;

our @ENGINES = qw(sqlite postgres);

my $TOOLS = 'miniapp_tools document_read todo_list observation_query signal_events_csv;';
my ($cluster, $databases);

sub new_database {
    my $name = 'store' . ++$databases;
    $cluster //= Test::Miniapp::Postgres->new;
    $cluster->psql("CREATE DATABASE $name TEMPLATE template0");
    $cluster->psql(q{CREATE COLLATION nocase (provider = icu, locale = '@colStrength=secondary', deterministic = false)}, database => $name);
    return $name;
}

# An empty store.
sub new {
    my ($class, $engine) = @_;
    return bless { database => new_database() }, $class if $engine eq 'postgres';

    my $folder = File::Temp->newdir('store-XXXXXX', DIR => $ENV{MINIAPP_SCRATCH} // '/tmp');
    write_file("$folder/store.sqlite", '');
    chmod 0777, $folder;
    chmod 0666, "$folder/store.sqlite";
    return bless { folder => $folder, file => "$folder/store.sqlite" }, $class;
}

sub cluster { return $cluster }
sub file    { my ($self) = @_; return $self->{file} }

sub uri {
    my ($self) = @_;
    return $self->{file} ? "sqlite:$self->{file}" : $cluster->uri($self->{database});
}

# Runs a script, and returns its rows as "a|b" lines.
sub sql {
    my ($self, $script) = @_;
    return $cluster->psql($script, database => $self->{database}) if !$self->{file};

    write_file("$self->{folder}/script.sql", ".timeout 20000\n$script;");
    my $output = qx{sqlite3 -bail -init /dev/null '$self->{file}' < '$self->{folder}/script.sql' 2>&1};
    $? == 0 or croak "sqlite3 failed: $output";
    return $output =~ s/\n\z//r;
}

# A script that makes the same store from an empty one.
sub as_sql {
    my ($self) = @_;
    return $self->{file} ? $self->sql(".dump\n") . "\n" : $cluster->pg_dump($self->{database});
}

# The names of its tables, views and indexes.
sub relations {
    my ($self) = @_;
    my $catalogue = $self->{file} ? 'sqlite_master' : '(SELECT relname AS name FROM pg_class) AS relations';
    return $self->sql("SELECT name FROM $catalogue WHERE name LIKE 'miniapp%' ORDER BY name");
}

sub server_options {
    my ($self, $uri) = @_;
    return (http_config => 'miniapp_store ' . ($uri // $self->uri) . ';', location => "$TOOLS miniapp_limit time=20s output=32m;");
}

# A server that has made the tables.
sub serve {
    my ($self) = @_;
    my $server = start_server($self->server_options);
    wait_until 'the tables are made', sub { $self->relations =~ /miniapp_schema/ };
    return $server;
}

# A tool's result, or {error => MESSAGE}. `then` is a Python expression of the result `r`.
sub call {
    my ($server, $tool, $arguments, %options) = @_;
    my $reply = $server->run(<<~"END", params => $arguments // {}, user => $options{user} // 'ada');
        try:
            r = tools.call("$tool", params)
            r = @{[ $options{then} // 'r' ]}
        except ToolError as error:
            r = {"error": str(error)}
        r
        END
    return $reply->{ok} ? $reply->{result} : croak to_json($reply);
}

1;

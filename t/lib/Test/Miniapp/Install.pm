package Test::Miniapp::Install;

# For the suites that build and install the project.

use v5.30;
use warnings;

use Test::Miniapp::Server;
use Test::More ();

use parent 'Exporter';

our @EXPORT_OK = qw(succeeds start_installed);

# A suite's make is not part of the one that runs the tests.
delete @ENV{qw(MAKEFLAGS MFLAGS MAKELEVEL)};

# A test of a shell command. Returns what it printed.
sub succeeds {
    my ($command, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $output = qx{($command) 2>&1};
    Test::More::is($?, 0, $name) or Test::More::diag($output);
    return $output;
}

# An nginx with the module of this prefix, and no miniapp_helper.
sub start_installed {
    my ($prefix, %parts) = @_;
    my $conf = Test::Miniapp::Server::nginx_conf(%parts);
    $conf =~ s{load_module \S+/}{load_module $prefix/lib/nginx/modules/};
    $conf =~ s/^miniapp_helper .*//m;
    return Test::Miniapp::Server->new(nginx_conf => $conf)->start;
}

1;

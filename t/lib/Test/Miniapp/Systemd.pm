package Test::Miniapp::Systemd;

# Units for test servers, on a machine that has systemd and the package, and is there to be used up.

use v5.30;
use warnings;

use Carp qw(croak);
use Test::Miniapp::Util;

use parent 'Exporter';

our @EXPORT_OK = qw(systemctl property delegated_scope start_service);

our $USER = 'miniapp';

sub systemctl {
    my (@arguments) = @_;
    return system('systemctl', '--quiet', @arguments) == 0;
}

sub property {
    my ($unit, $name) = @_;
    return qx{systemctl show --value --property=$name $unit} =~ s/\n\z//r;
}

# A prefix that gives a command a cgroup of its own to arrange.
sub delegated_scope {
    return qw(systemd-run --quiet --collect --scope --property=Delegate=yes);
}

# What the installed unit says, but for its command and its folders.
sub shipped_properties {
    state $unit = qx{systemctl cat miniappd.service};
    my ($section) = $unit =~ /^\[Service\]\n(.*?)(?:^\[|\z)/ms or croak 'miniappd.service is not installed';
    return grep { /^\w+=/ && !/^(?:Exec|StateDirectory|RuntimeDirectory)/ } split /\n/, $section;
}

# Serves ROOT/state/helper.sock as miniappd.service would, and returns the unit's name.
sub start_service {
    my ($root) = @_;
    my ($unit, $state) = ($root =~ s{.*/}{test-}r . '.service', "$root/state");
    mkdir $state, 0750 and chown +(getpwnam $USER)[ 2, 3 ], $state or croak "cannot make $state: $!";

    my @properties = map {"--property=$_"} shipped_properties(), "StandardError=append:$root/error.log";
    my @command    = ("$root/libexec/miniappd", '--state', $state, '--mount-root', $root);
    system('systemd-run', '--quiet', '--collect', "--unit=$unit", @properties, @command) == 0
        or croak "cannot start $unit";
    wait_until 'the service listens', sub { -S "$state/helper.sock" };
    return $unit;
}

1;

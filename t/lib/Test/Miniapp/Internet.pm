package Test::Miniapp::Internet;

# Moves a suite into network and mount namespaces of its own, with its own names and certificate
# authority. One cable leads to a second namespace, where t/jail/network-origin.py serves; no route
# leads anywhere else.

use v5.30;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use File::Temp qw(tempdir);
use IPC::Open2 qw(open2);
use Test::Miniapp::Util;
use Test::More ();

our @EXPORT_OK = qw(enter_internet has_ipv6);

my @UNSHARE = ('unshare', $> == 0 ? () : qw(--map-current-user --keep-caps), qw(--net --mount));

my $HOSTS = <<'END';
127.0.0.1    localhost loopback.wild.test
203.0.113.1  self.wild.test
203.0.113.2  api.test unlisted.test wild.test a.wild.test b.a.wild.test mixed.wild.test
10.9.0.2     private.wild.test mixed.wild.test
2001:db8::2  six.wild.test
END

# The origin ends when this closes.
my $lifeline;

sub has_ipv6 { return read_file('/proc/sys/net/ipv6/conf/default/disable_ipv6') =~ /^0/ }

sub shell {
    my ($script) = @_;
    my $output = qx{exec 2>&1; set -e; $script};
    return $? == 0 || croak "cannot set up the network: $output";
}

sub replace_files {
    my ($folder) = @_;
    my $names = join ',', map {"DNS:$_"} qw(api.test a.wild.test);
    chmod 0755, $folder;
    write_file("$folder/hosts",         $HOSTS);
    write_file("$folder/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");

    return shell(<<~"END");
        cd $folder
        mkdir certs
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \\
            -addext subjectAltName=$names -keyout key.pem -out certs/ca-certificates.crt
        openssl rehash certs
        mount --bind certs /etc/ssl/certs
        mount --bind hosts /etc/hosts
        mount --bind nsswitch.conf /etc/nsswitch.conf
        END
}

sub addresses {
    my ($interface, $number) = @_;
    return join "\n", 'ip link set lo up',
        (map {"ip address add $_ dev $interface"} "203.0.113.$number/24", "10.9.0.$number/24"),
        (has_ipv6() ? "ip address add 2001:db8::$number/64 dev $interface nodad" : ()),
        "ip link set $interface up";
}

sub start_origin {
    my ($folder) = @_;
    my @origin = ("$folder/certs/ca-certificates.crt", "$folder/key.pem", has_ipv6() ? '::' : '0.0.0.0');
    my $script = join "\n", "ip link add name far type veth peer name near netns $$", addresses(far => 2),
        "exec /usr/bin/python3 t/jail/network-origin.py @origin 2> $folder/origin.log";

    open2(my $output, $lifeline, qw(unshare --net sh -ec), $script);
    (readline($output) // '') eq "ready\n" or croak 'no origin: ', read_file("$folder/origin.log");
    return shell(addresses(near => 1));
}

sub enter_internet {
    $ENV{PATH} .= ':/usr/sbin';    ## no critic (RequireLocalizedPunctuationVars)

    if (!@ARGV) {
        my $obstacle = qx{@UNSHARE ip link add name near type veth peer name far 2>&1};
        Test::More::plan(skip_all => "needs a network namespace and a veth pair: $obstacle") if $? != 0;
        exec @UNSHARE, $^X, (map {"-I$_"} @INC), $0, 'inside' or croak "cannot run unshare: $!";
    }
    croak 'this network namespace is in use' if qx{ip -oneline address} ne '';

    my $folder = tempdir(DIR => $ENV{MINIAPP_SCRATCH} // '/tmp', CLEANUP => 1);
    replace_files($folder);
    return start_origin($folder);
}

1;

#!/usr/bin/perl

# The package's life under dpkg, beside Debian's own nginx and its default site, in a throwaway
# copy of this system. systemd does not run there: "make test-vm" covers the unit.

use v5.30;
use warnings;

use HTTP::Tiny ();
use Test::Miniapp;
use Test::Miniapp::Install qw(succeeds);

if (!$ENV{TEST_IN_COPY}) {
    plan skip_all => 'run by "make test-package"' if !$ENV{TEST_PACKAGE};
    plan skip_all => $_ for lacks(qw(root userns)) || ();
    exec 't/package/in-copy', $^X, '-It/lib', $0;
}

my $NAME    = 'libnginx-mod-http-miniapp';
my $INSTALL = 'dpkg --install /tmp/package.deb';
my $PROFILE = '/etc/apparmor.d/miniappd';
my $CONF    = '/etc/nginx/conf.d/miniapp.conf';
my @STORES  = qw(/var/lib/nginx/miniapp/store.sqlite /var/lib/miniapp/store.sqlite);

my $http = HTTP::Tiny->new(keep_alive => 0, map { $_ => undef } qw(proxy http_proxy https_proxy));

sub site_answers { return $http->get('http://127.0.0.1/')->{success} }
sub pid_in       { my ($file) = @_; return read_file($file) =~ /(\d+)/ ? $1 : 0 }

sub result_of {
    my ($code) = @_;
    my $response = $http->post('http://127.0.0.1:8080/exec', { content => to_json({ code => $code }) });
    return $response->{success} ? from_json($response->{content})->{result} // '' : '';
}

sub configure {
    my ($http_config) = @_;
    write_file($CONF, <<~"END");
        $http_config
        server {
            listen 127.0.0.1:8080;
            location = /exec { miniapp_exec; miniapp_user ada; miniapp_tools todo_list; }
            location /miniapp { root /usr/share/nginx-miniapp/client; }
        }
        END
    return;
}

# The unit's own command, user and folders.
sub start_service {
    my ($command) = read_file('/lib/systemd/system/miniappd.service') =~ /^ExecStart=(.*)/m;
    succeeds('install -d -o miniapp -g miniapp -m 750 /run/miniapp /var/lib/miniapp', "the service's folders");

    my $pid = fork // die "cannot fork: $!\n";
    return $pid || exec qw(setpriv --reuid=miniapp --regid=miniapp --init-groups), split ' ', $command;
}

# The copy stands for a server, on which packages may reload services.
unlink '/usr/sbin/policy-rc.d', '/etc/apparmor.d/abi/4.0';
local $ENV{RUNLEVEL} = 2;
succeeds('/etc/init.d/nginx start', 'nginx serves a site');

subtest install => sub {
    succeeds($INSTALL, 'dpkg --install');
    ok(scalar getpwnam 'miniapp',                                          'makes the user');
    ok(!-l '/etc/systemd/system/multi-user.target.wants/miniappd.service', 'does not enable the service');
    ok(!-l $PROFILE, 'keeps the profile from an AppArmor that cannot parse it');
    succeeds('systemd-analyze verify --man=no miniappd.service', 'the unit is valid') if -x '/usr/bin/systemd-analyze';

    succeeds('runuser -u www-data -- /usr/sbin/miniappd --check', 'the host passes the check');

    configure('');
    succeeds('nginx -s reload', 'nginx takes the directives');
    eventually 'code runs', sub { result_of('6 * 7') eq 42 };
    is(result_of('import os; os.path.exists("/etc/nginx")'), false, 'in a jail');
    like($http->get('http://127.0.0.1:8080/miniapp.js')->{content}, qr/class MiniApp/, 'the client is served');
    eventually 'the store is made', sub { -s $STORES[0] };
    ok(site_answers(), 'the site still answers');
};

subtest 'AppArmor 4 arrives' => sub {
    write_file('/tmp/abi/etc/apparmor.d/abi/4.0', '');
    write_file('/tmp/abi/DEBIAN/control',         "Package: abi\nVersion: 4\nArchitecture: all\n");
    succeeds('dpkg-deb --build /tmp/abi && dpkg --force-overwrite --install /tmp/abi.deb', 'in a package');
    like(read_file($PROFILE), qr/^\s*userns,/m, 'the profile is in place');
};

subtest upgrade => sub {
    my @old = map { pid_in($_) } '/run/nginx.pid', '/var/lib/nginx/miniapp/helper.lock';
    is(scalar(grep { is_alive($_) } @old), 2, 'nginx and the helper run');

    succeeds($INSTALL, 'dpkg --install');
    eventually 'the old master and helper go', sub { !grep { is_alive($_) } @old };
    is(result_of('6 * 7'), 42, 'code runs');
    unlike(read_file("/proc/@{[ pid_in('/run/nginx.pid') ]}/maps"), qr/miniapp.*deleted/, 'in the new module');
    ok(site_answers(), 'the site still answers');
};

subtest service => sub {
    my $service = start_service();
    configure('miniapp_helper unix:/run/miniapp/helper.sock;');
    succeeds('usermod -aG miniapp www-data && nginx -s reload', 'nginx turns to the service');

    eventually 'the store is made in the state folder', sub { -s $STORES[1] };
    eventually "nginx's own helper goes", sub { !is_alive(pid_in('/var/lib/nginx/miniapp/helper.lock')) };
    is(result_of('6 * 7'), 42, 'code runs');
    is_deeply([ glob '/run/miniapp/*' ], ['/run/miniapp/helper.sock'], 'only the socket is in /run');

    kill TERM => $service;
    waitpid $service, 0;
};

subtest 'remove and purge' => sub {
    my @data = (@STORES, write_file('/srv/miniapp/artifacts/ada/chart.png', 'chart'));
    unlink $CONF;

    succeeds("dpkg --remove $NAME && nginx -t", 'dpkg --remove leaves a valid configuration');
    ok(!-e '/usr/libexec/nginx-miniapp' && !-l $PROFILE, 'the helper and the profile are gone');
    is_deeply([ grep {-s} @data ], \@data, "users' data stays");

    like(succeeds("dpkg --purge $NAME", 'dpkg --purge'), qr{Keeping /var/lib/miniapp}, 'says what it keeps');
    is_deeply([ grep {-s} @data ],                             \@data, "users' data stays");
    is_deeply([ glob '/etc/nginx/modules-enabled/*miniapp*' ], [],     'no link is left');
    ok(site_answers(), 'the site still answers');
};

done_testing;

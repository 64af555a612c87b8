#!/usr/bin/perl

# The package follows Debian's policy.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Install qw(succeeds);

my $package = $ENV{TEST_PACKAGE} // plan skip_all => 'run by "make test-package"';

succeeds("lintian --display-info --fail-on error,warning,info '$package'", 'lintian finds nothing');
like(qx{dpkg-deb --field '$package' Depends}, qr/\bnginx-abi-\d/, "it depends on nginx's ABI");

done_testing;

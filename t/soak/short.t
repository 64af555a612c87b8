#!/usr/bin/perl

# A short soak, with every fault once. `make soak` runs a long one.

use v5.30;
use warnings;

use Test::Miniapp;

# Time is not judged here, since the machine may be busy.
my $pid = open my $soak, '-|', qw(t/soak/run --runs 300 --callers 2 --seed 1 --recovery 300 --minutes 15),
    '--build', build_dir()
    or die "cannot run t/soak/run: $!\n";
END { kill TERM => $pid if $pid }

my $report = do { local $/ = undef; <$soak> };
ok(close $soak, 'every promise is kept') or diag $report;
undef $pid;

for my $fault (qw(reload upgrade clients worker template jailer jails store postgres disk helper)) {
SKIP: {
        my ($reason) = $report =~ /^$fault +skipped: (.*)/m;
        skip $reason, 1 if $reason;
        like($report, qr/^$fault +[1-9]/m, "despite the fault \"$fault\"");
    }
}

done_testing;

#!/usr/bin/perl

# Test::Miniapp::Prove: which skips fail a run, and the order of suites.

use v5.30;
use warnings;

use File::Temp ();
use Test::Miniapp;

my $folder = File::Temp->newdir;

sub prove {
    my (@suites) = @_;
    delete local $ENV{TEST_RECORD_TIMES};
    return scalar qx{perl -It/lib -S prove --harness=Test::Miniapp::Prove --exec cat @suites 2>&1};
}

my %FORMS = (
    'a test'          => "ok 1 # skip REASON\n1..1\n",
    'a named test'    => "ok 1 - a name # SKIP REASON\n1..1\n",
    'a suite'         => "1..0 # SKIP REASON\n",
    'a nested test'   => "    ok 1 # skip REASON\n    1..1\nok 1 - outer\n1..1\n",
    'a whole subtest' => "    1..0 # SKIP REASON\nok 1 - outer\n1..1\n",
);

sub verdict {
    my ($form, $reason, $ci) = @_;
    local $ENV{CI} = $ci;
    my $output = prove(write_file("$folder/suite.t", $FORMS{$form} =~ s/REASON/$reason/r));
    return $? == 0 && $output =~ /^Skipped in .*\Q$reason\E$/m ? 'passes'
        : $? != 0 && $output =~ /Unexpected skip: \Q$reason\E/ ? 'fails'
        :                                                        $output;
}

for my $form (sort keys %FORMS) {
    is(verdict($form, 'the download failed',          ''),     'fails',  "$form that skips unexpectedly");
    is(verdict($form, 'needs a kernel with Landlock', 'true'), 'passes', "$form that needs a kernel feature");
}
is(verdict('a test', 'needs Node.js 22', ''),     'passes', 'a developer may lack a new Node.js');
is(verdict('a test', 'needs Node.js 22', 'true'), 'fails',  'CI may not');

my %seconds = reverse split ' ', read_file('t/times');
my ($short, $long) = (sort { $seconds{$a} <=> $seconds{$b} } grep {-e} keys %seconds)[ 0, -1 ];
like(prove('--exec true', $short, $long, "$folder/suite.t"), qr/\A\Q$folder\E.*^\Q$long\E .*^\Q$short\E /ms,
    'a new suite goes first, then the longest');

done_testing;

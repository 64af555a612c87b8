package Test::Miniapp::Node;

# Runs a file of node:test cases as part of a suite.

use v5.30;
use warnings;

use Carp qw(croak);
use Test::Miniapp::Util;
use Test::More ();

use parent 'Exporter';

our @EXPORT = qw(node_tests);    ## no critic (ProhibitAutomaticExportation)

# Each top-level case becomes a test. TEST_NAME_PATTERN picks some by name.
sub node_tests {
    my ($file, $url) = @_;
    local $ENV{TEST_URL} = $url;
    local $ENV{TEST_NODE_MODULES} = $ENV{TEST_NODE_MODULES} // build_dir() . '/npm/node_modules';
    local $Test::Builder::Level = $Test::Builder::Level + 1;

    my @pattern = map {"--test-name-pattern=$_"} $ENV{TEST_NAME_PATTERN} // ();
    open my $node, '-|:encoding(UTF-8)', 'node', '--test-reporter=tap', @pattern, $file or croak "cannot run node: $!";
    my $output = do { local $/ = undef; <$node> };
    my $ended  = close $node;

    my @cases = $output =~ /^(# Subtest: .*?^(?:not )?ok \d+ - .*?^  [.]{3})$/msg;
    for my $case (@cases) {
        my ($not, $name, $skip) = $case =~ /^(not )?ok \d+ - (.*?)(?: # SKIP ?(.*))?$/m;
        defined $skip ? Test::More->builder->skip("$name: $skip") : Test::More::ok(!$not, $name) || Test::More::diag($case);
    }
    return Test::More::ok($ended && @cases, "$file ends well") || Test::More::diag(substr $output, -1500);
}

1;

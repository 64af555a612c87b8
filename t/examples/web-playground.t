# The demo's playground, in Chromium.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Demo;
use Test::Miniapp::Node;
use Test::Miniapp::Registry;

my $registry = Test::Miniapp::Registry->new;
my $demo     = Test::Miniapp::Demo->new(http_config => $registry->directives);

node_tests('t/examples/web-playground.mjs', $demo->url);

done_testing;

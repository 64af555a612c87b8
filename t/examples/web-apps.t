# The demo's quote calculator and report page, in a browser.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Demo;
use Test::Miniapp::Node;

my $demo = Test::Miniapp::Demo->new;

node_tests('t/examples/web-apps.mjs', $demo->url);

done_testing;

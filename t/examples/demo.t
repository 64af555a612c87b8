#!/usr/bin/perl

# What "make demo" runs, from its first line of output to Ctrl-C.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Demo;

my $demo = Test::Miniapp::Demo->new;
my $port = $demo->port;

sub send_fields {
    my ($fields, %headers) = @_;
    return Test::Miniapp::Call->new($port, POST => '/mini-apps/playground/exec', \%headers, to_json($fields));
}

sub post {
    my ($code, %headers) = @_;
    return send_fields({ code => $code }, %headers);
}

my ($curl) = $demo->output =~ /(curl .*)/;
has_fields(from_json(scalar qx{$curl --silent --noproxy '*'}), { result => 42 }, 'the line that it prints works');
has_fields(post('todo_list()')->reply,   { 'result.todoCount' => 5 }, 'it has sample records');
has_fields(post('server_time()')->reply, { 'result.time' => qr/^\d{4}-/ }, 'so does its tool');
has_fields(send_fields({ script => 'revenue.py' })->reply, { output => qr{"north","revenue":555[.]0} }, 'and its script, on its sample');

my %programs = (
    python     => [ 'import pandas as pd; x = pd.Series([40, 2])', 'x.sum()' ],
    javascript => [ 'const x = await Promise.resolve(40)',         'x + 2' ],
    r          => [ 'x <- dplyr::tibble(n = c(40, 2))',            'sum(x$n)' ],
    bash       => [ 'x=$(jq -n 40)',                               'echo $((x + 2))' ],
);
for my $language (sort keys %programs) {
    my @replies = map { send_fields({ code => $_, language => $language, session => 's' })->reply } $programs{$language}->@*;
    has_fields($replies[-1], { result => 42 }, "it has sessions in $language");
}

my $sandbox = to_json({ name => 'bare', language => 'python', dependencies => [] });
is(Test::Miniapp::Call->new($port, POST => '/sandboxes', {}, $sandbox)->status, 200, 'its user may add a sandbox');

my $list = to_json({ jsonrpc => '2.0', id => 1, method => 'tools/list' });
my %mcp  = ('Content-Type' => 'application/json', Accept => 'application/json, text/event-stream');
has_fields(
    Test::Miniapp::Call->new($port, POST => '/mini-apps/playground/mcp', \%mcp, $list)->reply,
    { 'result.tools.0.name' => 'execute_code', 'result.tools.1.name' => 'manage_sandbox' },
    'it speaks MCP'
);

is(post('1', Host => "$_:$port")->status, 200, "it answers to $_") for qw(localhost 127.0.0.1 [::1]);
is(post('1', Host => "$_:$port")->status, 403, "but not to $_")    for qw(example.com localhost.example.com);
is(post('1', Origin => 'https://example.com')->status, 403, "nor to another site's page");

my ($root) = map { command_line($_) =~ / -p (\S+)/ } children($demo->pid);
my ($helper) = read_file("$root/state/helper.lock") =~ /(\d+)/;
my @family = map { ($_, descendants($_)) } $demo->pid, $helper;

is($demo->interrupt, 0, 'Ctrl-C stops it');
eventually 'with all its processes', sub { !grep { is_alive($_) } @family };
ok(!-e $root, 'and its files') if !$ENV{TEST_KEEP};
unlike($demo->output, qr/\[(?:error|crit|alert|emerg)\]/, 'it had no complaint');

done_testing;

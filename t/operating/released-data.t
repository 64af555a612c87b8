#!/usr/bin/perl

# What a release wrote opens whole: its store, its sandbox builds, and its saved artifacts with
# their expiry. released-data/record made the data, and the release gave the expected answers.

use v5.30;
use warnings;

use File::Path qw(make_path);
use FindBin qw($Bin);
use Test::Miniapp;
use Test::Miniapp::Registry;
use Test::Miniapp::Store;

# Longer than the artifacts of a minute, and shorter than those of an hour.
my $SECONDS_STOPPED = 120;

my $registry = Test::Miniapp::Registry->new;
my %versions = map { $_->{name} => $_->{version} }
    start_server(location => 'miniapp_languages python javascript;')->get->reply->{languages}->@*;

sub fixture {
    my ($path) = @_;
    return read_file($path) =~ s/\@REGISTRY\@/$registry->address/ger;
}

# As if this machine's interpreters had made the builds, and the release had stopped just now.
sub restore_files {
    my ($server, $data) = @_;
    my $shift_ms = 1000 * (time - $SECONDS_STOPPED - $data->{time});

    for my $name (sort keys $data->{files}->%*) {
        my $file = $data->{files}{$name};
        my $path = $server->path($name =~ s/\@(\w+)\@/$versions{$1}/r =~ s{saved-artifacts/\K(\d+)}{$1 + $shift_ms}er);
        if (defined $file->{link}) {
            symlink $file->{link}, $path or die "cannot link $path: $!\n";
            next;
        }
        defined $file->{text} ? write_file($path, $server->expand($file->{text})) : make_path($path);
        chmod oct $file->{mode}, $path;
    }
    chmod 0700, $server->path('state');
    return $> != 0 || system 'chown', '-Rh', $Test::Miniapp::Util::NOBODY, map { $server->path($_) } qw(state saved);
}

# For has_fields, so that an object may have gained members but a list no elements.
sub fields {
    my ($path, $value) = @_;
    return map { fields("$path.$_", $value->{$_}) } keys %$value if ref $value eq 'HASH';
    return ($path => $value)                                     if ref $value ne 'ARRAY' || !@$value;
    return ("$path." . @$value => absent), map { fields("$path.$_", $value->[$_]) } keys @$value;
}

sub opens_whole {
    my ($stem) = @_;
    my $data   = from_json(fixture("$stem.json"));
    my $store  = Test::Miniapp::Store->new($stem =~ /(\w+)$/);
    $store->sql(fixture("$stem.sql"));

    my $server = Test::Miniapp::Server->new(
        http_config => $registry->directives . 'miniapp_store ' . $store->uri . ';',
        config      => join("\n", $data->{config}->@*),
        location    => '',
    );
    restore_files($server, $data);
    $server->start;

    for my $workspace (sort keys $data->{catalogues}->%*) {
        has_fields($server->get('/sandboxes', user => $workspace)->reply,
            { fields(sandboxes => $data->{catalogues}{$workspace}{sandboxes}) }, "the sandbox \"$workspace\" is as it was");
    }
    for my $run ($data->{runs}->@*) {
        my %request = $run->{request}->%*;
        has_fields($server->run(delete $request{code}, %request), { fields(result => $run->{result}) }, $run->{request}{code});
    }
    is(scalar $registry->requests, 0, 'nothing was built again');

    my ($kept, $expired) = $data->{artifacts}->@{qw(hour minute)};
    my $listed = sub { join ' ', map {/(\w+)$/} glob $server->path('state/saved-artifacts/*') };
    my ($id) = $kept =~ /([[:xdigit:]]{32})/;
    eventually 'an artifact that expired meanwhile goes', sub { $server->get($expired)->status == 404 };
    eventually 'the other is still due to',               sub { $listed->() eq $id };
    is($server->get($kept)->body, 'for one hour', 'and is served until then');
    return unlike($server->error_log, qr/\[(?:error|crit)\](?!.*\Q$expired\E)/, 'the log has no complaint');
}

for my $stem (map {s/[.]json$//r} glob "$Bin/released-data/*.json") {
    subtest $stem =~ s{.*/}{}r, \&opens_whole, $stem;
}

done_testing;

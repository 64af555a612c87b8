#!/usr/bin/perl

# The names and members of "files", and the refusal of bad ones.

use v5.30;
use warnings;
use utf8;

use Test::Miniapp;

my $server = start_server(location => 'client_max_body_size 8m;');

sub submit {
    my (@files) = @_;
    return $server->submit('import os; sorted(os.listdir("/tmp/inputs"))', files => \@files);
}

sub named {
    my (@names) = @_;
    return map { { name => $_, content => 'x' } } @names;
}

sub is_refused {
    my ($call, $status, $code, $message) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return has_fields(
        { status => $call->status, $call->reply->%{qw(errorCode error)} },
        { status => $status, errorCode => $code, error => qr/\Q$message\E/ }, $message
    );
}

my %cleaned = (
    '../../etc/passwd'       => 'passwd',
    'C:\\fakepath\\book.xls' => 'book.xls',
    "a\0b\n\x7f\x{85}.txt"   => 'ab.txt',
    map { $_ => $_ } 'Résumé 2024 (final).csv', '売上.csv', '.hidden', '...', ' "q" £ ', 'é' x 127 . 'x',
);
has_fields(
    submit(named(keys %cleaned))->reply,
    { result => [ sort values %cleaned ] },
    'a name loses its folders and control characters, and nothing else'
);

is_refused(submit(named('ok', $_->[0])), 400, invalid_file => $_->[1]) for (
    [ '',        'The file "" (files[1]) has an empty name' ],
    [ 'folder/', '"folder/" (files[1]) has an empty name' ],
    [ "\t",      'has an empty name' ],
    [ '.',       '"." (files[1]) cannot be named' ],
    [ "a/.\0.",  'cannot be named "." or ".."' ],
    [ 'é' x 128, 'longer than 255 bytes' ],
);
is_refused(submit(named('a/x.csv', 'y', 'b\\x.csv')),
    400, duplicate_file => '"b\\x.csv" (files[2]) is a duplicate: an earlier one is also named "x.csv"');

is_refused(submit({ name => 'f', $_->[0]->%* }), 400, invalid_file => qq("f" (files[0]) $_->[1])) for (
    [ {},                                          'must have either "content" or "dataUrl"' ],
    [ { content => undef },                        'must have either' ],
    [ { content => '', dataUrl => 'data:,' },      'must have either' ],
    [ { content => [1] },                          'must have a string as its "content"' ],
    [ { dataUrl => 1 },                            'must have a string as its "dataUrl"' ],
    [ { content => '', encoding => 'hex' },        'must have "utf8" or "base64"' ],
    [ { content => '', encoding => 'dataUrl' },    'must have "utf8" or "base64"' ],
    [ { content => '', encoding => 64 },           'must have "utf8" or "base64"' ],
    [ { dataUrl => 'data:,', encoding => 'utf8' }, 'cannot have an "encoding"' ],
    [ { content => '', mode => 755 },              'has the unknown member "mode"' ],
);

is_refused(submit($_), 400, invalid_file => 'files[0] is invalid: it must be an object') for 'a.txt', undef, [];
is_refused(submit({ content => '', @$_ }), 400, invalid_file => 'its "name" must be a string') for [], [ name => 1 ];
is_refused($server->submit('1', files => {}), 400, invalid_field => '"files" must be an array of objects');
is_refused(
    $server->request(POST => '/mini-apps/demo/exec', body => '{"code": "1", "files": [{"name": "a", "name": "b"}]}'),
    400, invalid_file => 'files[0] is invalid: repeated key "name"'
);

has_fields($server->run('1', files => []), { result => 1, inputs => absent }, 'there may be no files');
has_fields(
    submit({ name => 'a', content => '', dataUrl => undef, encoding => undef })->reply,
    { result => ['a'] },
    'null means absent'
);

my $made = $server->run('open("all.bin", "wb").write(bytes(range(256)))');
has_fields(
    $server->run('list(open("/tmp/inputs/all.bin", "rb").read())', files => $made->{artifacts}),
    { result => [ 0 .. 255 ] },
    'an artifact can be given back as it is'
);

my @many = map { { name => "part-$_.csv", mediaType => 'text/csv', size => 1, encoding => 'base64', content => 'eA==' } }
    1 .. 4096;
has_fields(submit(@many)->reply, { result => sub { shift->@* == 4096 } }, 'there may be 4096 files');
is_refused(submit(@many, named('more')), 413, too_many_files => 'has 4097 files, and the limit is 4096');
is_refused(submit(named(1 .. 20_000)),   413, too_many_files => 'the limit is 4096');
is_refused(submit(named(map { 'x' x 250 . $_ } 1 .. 4000)), 413, too_many_files => 'With names this long, the limit is');

done_testing;

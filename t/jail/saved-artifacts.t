use v5.30;
use warnings;
use utf8;

use Fcntl qw(:flock);
use POSIX qw(strftime);
use Test::Miniapp;

my $handler = 'miniapp_exec; miniapp_artifacts';
my $server  = start_server(
    config => <<"END",
location /long/exec   { $handler \@ROOT\@/out/\$http_x_user/files url=/out/\$http_x_user/files keep=1h; }
location /short/exec  { $handler \@ROOT\@/out/\$http_x_user keep=1s; }
location /broken/exec { $handler \@ROOT\@/plain-file/out; }
location /moving/exec { $handler \@ROOT\@/out/\$http_x_user; miniapp_mount \@ROOT\@/out /out rw; }
location /out/        { root \@ROOT\@; }
END
    files => { 'out/' => '', 'plain-file' => '', 'precious/' => '', 'precious/file' => 'kept' },
);

sub entries {
    my ($path) = @_;
    opendir my $folder, $server->path($path) or return [];
    return [ sort grep { !/\A\.\.?\z/ } readdir $folder ];
}

sub save {
    my ($where, $user, $code) = @_;
    $code //= 'open("a.txt", "w").write("hi")';
    return $server->submit($code, uri => "/$where/exec", user => $user);
}

my $write = 'import os; os.mkdir("d"); open("d/é #?%.csv", "w").write("a,b")';
my $reply = save(long => 'ada', $write)->reply;
my $url   = $reply->{artifacts}[0]{url};
my ($earliest, $latest) = map { strftime('%FT%T', gmtime time + $_) } 3000, 3602;

has_fields(
    $reply->{artifacts}[0],
    {
        name      => 'd/é #?%.csv',
        mediaType => 'text/csv',
        size      => 3,
        url       => qr{\A/out/ada/files/[0-9a-f]{32}/d/%C3%A9%20%23%3F%25\.csv\z},
        expiresAt => sub { $_[0] gt $earliest && $_[0] lt $latest },
        content   => absent,
        encoding  => absent,
    },
    "an artifact is saved in its user's folder"
);
is($server->get($url)->body, 'a,b', 'nginx can serve it from its URL');

is_json(save(long => 'ada', '1')->reply->{artifacts}, [], 'a run without files');
is(scalar @{ entries('out/ada/files') }, 1, 'saves nothing');

subtest 'a folder that cannot be used' => sub {
    symlink $server->path('precious'), $server->path('out/eve') or die $!;
    for my $case ([ 403, long => 'eve' ], [ 503, broken => 'ada' ]) {
        my ($status, @where) = @{$case};
        my $call = save(@where);
        is($call->status,             $status,                 "@where is refused");
        is($call->reply->{errorCode}, 'artifacts_unavailable', 'by its cause');
    }
    is_json(entries('precious'), ['file'], 'nothing is made through a link');
    eventually 'the log names the folder',
        sub { $server->error_log =~ m{save artifacts in \S+/plain-file/out} };
};

subtest 'when saving fails' => sub {
    my $code = 'import os; os.rmdir("/out/bob"); open("a", "w").write("hi")';
    has_fields(
        save(moving => 'bob', $code)->reply,
        { 'artifacts.0.content' => 'aGk=', 'artifacts.0.url' => absent, truncated => [] },
        'the bytes come inline'
    );
    eventually 'the log says so', sub { $server->error_log =~ /returned them inline: No such file/ };
};

subtest 'expiry' => sub {
    my ($id) = save(short => 'cy')->reply->{artifacts}[0]{url} =~ m{\A(\w+)/a\.txt\z};
    ok($id, 'without a prefix, a URL is relative to the folder');

    my $stranger = 'f' x 32;
    mkdir $server->path("out/cy/$stranger") or die $!;
    symlink $server->path('precious'), $server->path("out/cy/$id/link");
    eventually 'the batch goes, and no other', sub { "@{ entries('out/cy') }" eq $stranger };
    is_json(entries('precious'), ['file'], 'no link is followed');

    save(short => 'di')->reply;
    $server->stop;
    $server->start;
    eventually 'the next helper carries on', sub { !@{ entries('out/di') } };
    is($server->get($url)->body, 'a,b', 'what is not due stays');
};

subtest 'what a killed writer left' => sub {
    my %ids = (killed => 'a' x 32, busy => 'b' x 32, newer => 'c' x 32);
    my $ledger = 'state/saved-artifacts';
    my $owner  = (stat $server->path($ledger))[4];

    for my $kind (keys %ids) {
        my $hidden = $server->path("out/di/.$ids{$kind}");
        my $entry  = {
            version => $kind eq 'newer' ? 2 : 1,
            base    => $server->path('out'),
            beneath => 'di',
        };

        mkdir $hidden or die $!;
        chown $owner, -1, $hidden;
        write_file("$hidden/half", 'x');
        write_file($server->path("$ledger/0-$ids{$kind}"), to_json($entry));
    }

    open my $writer, '<', $server->path("$ledger/0-$ids{busy}") or die $!;
    flock $writer, LOCK_EX or die $!;
    save(short => 'di')->reply;
    eventually 'goes, but not while its writer lives',
        sub { "@{ entries('out/di') }" eq ".$ids{busy} .$ids{newer}" };
    close $writer or die $!;
    eventually "a later release's entry is left alone",
        sub { "@{ entries('out/di') }" eq ".$ids{newer}" };
    eventually 'the ledger lists only what is there', sub { @{ entries($ledger) } == 2 };
};

done_testing;

use v5.30;
use warnings;
use utf8;

use MIME::Base64 qw(encode_base64);
use Test::Miniapp;

my $server = start_server(location => 'miniapp_sessions on; miniapp_limit artifacts=1m;');

my $prelude = <<'END';
import os
def put(name, content='x'):
    with open(name, 'w') as file: file.write(content)
END

sub run {
    my ($code, @fields) = @_;
    return $server->run($prelude . $code, @fields);
}

sub names {
    my ($reply) = @_;
    return [ map { $_->{name} } @{ $reply->{artifacts} } ];
}

sub yields {
    my ($name, $reply, $names, @truncated) = @_;
    return is_json(
        [ $reply->{error}, names($reply), $reply->{truncated} ],
        [ undef,           $names,        \@truncated ], $name
    );
}

subtest 'files come back' => sub {
    yields('none', run('os.mkdir("empty"); put("/tmp/elsewhere")'), []);

    my $bytes = join('', map {chr} 0 .. 255) x 1000;
    my $reply = run('open("Été 图.PNG", "wb").write(bytes(range(256)) * 1000); put("none", "")');
    is_json(
        $reply->{artifacts},
        [
            {
                name      => 'none',
                mediaType => 'application/octet-stream',
                size      => 0,
                encoding  => 'base64',
                content   => '',
            },
            {
                name      => 'Été 图.PNG',
                mediaType => 'image/png',
                size      => 256_000,
                encoding  => 'base64',
                content   => encode_base64($bytes, ''),
            },
        ],
        'with their bytes and media types'
    );
    has_fields(
        run('os.path.getsize("/tmp/inputs/Été 图.PNG")', files => $reply->{artifacts}),
        { result => 256_000 },
        'and can be given back'
    );

    yields(
        'in order, with their folders',
        run('os.mkdir("a"); [put(n) for n in ["figure-10.png", "z", "a/b", "figure-2.png"]]'),
        [qw(a/b figure-2.png figure-10.png z)]
    );
    has_fields(run('put("a"); 1 / 0'), { status => 'error', 'artifacts.0.name' => 'a' },
        'after an error');
    has_fields(
        run('put("a"); os.kill(os.getpid(), 9)'),
        { status => 'killed', 'artifacts.0.name' => 'a' },
        'after a crash'
    );
    has_fields(
        run("put('a')\nwhile True: pass", timeoutMs => 1000),
        { status => 'timeout', 'artifacts.0.name' => 'a' },
        'after a timeout'
    );
};

subtest 'what is left out shows in truncated' => sub {
    my %cases = (
        'a link to a file'      => 'os.symlink("/etc/passwd", "a")',
        'a link to a folder'    => 'os.symlink("/etc", "a")',
        'a FIFO'                => 'os.mkfifo("a")',
        'a sparse file'         => 'put("a"); os.truncate("a", 2**40)',
        'a file over the limit' => 'put("a", "x" * (2**20 + 1))',
        'an unreadable file'    => 'put("a"); os.chmod("a", 0)',
        'an unreadable folder'  => 'os.mkdir("a"); put("a/b"); os.chmod("a", 0)',
        'a name not in UTF-8'   => 'put(b"\xff")',
        'a folder not in UTF-8' => 'os.mkdir(b"\xff"); put(b"\xff/a")',
        'a deep tree' => "for _ in range(5000): os.mkdir('d'); os.chdir('d')\nput('a')",
    );
    yields($_, run("put('kept')\n$cases{$_}"), ['kept'], 'artifacts') for sort keys %cases;

    yields(
        'the limit is on the sum',
        run('put("a", "x" * 700000); put("b", "x" * 700000); put("c")'),
        [qw(a c)], 'artifacts'
    );
    yields(
        'the folder itself as a link',
        run('os.rmdir("/tmp/outputs"); os.symlink("/etc", "/tmp/outputs")'),
        [], 'artifacts'
    );

    my $crowd = run(<<'END');
os.mkdir('many')
for n in range(100000): os.mknod(f'many/{n}')
put('report')
END
    has_fields(
        $crowd,
        { 'artifacts.999.name' => 'report', 'artifacts.1000' => absent, truncated => ['artifacts'] },
        '100,000 files become 1,000, the shallowest first'
    );
};

subtest 'a session returns what each call changed' => sub {
    my @session = (session => 's');

    yields('new files', run('put("a"); put("b"); os.mkfifo("p")', @session), [qw(a b)],
        'artifacts');
    yields('not what is only read', run('open("a").read()', @session), []);

    my @rewrites = map { run("put('a', '$_'); os.utime('a', (0, 0))", @session) } 10 .. 49;
    is_json(
        [ map { $_->{artifacts}[0]{content} } @rewrites ],
        [ map { encode_base64($_, '') } 10 .. 49 ],
        'each quick rewrite, whatever its size and time stamp'
    );

    run('os.mkdir("/tmp/d"); put("/tmp/d/e")', @session);
    yields('a renamed file', run('os.rename("b", "c")', @session), ['c']);
    yields('a folder that was moved in', run('os.rename("/tmp/d", "d")', @session), ['d/e']);
    yields('only the new file of an old folder', run('put("d/f")', @session), ['d/f']);

    run('[put(f"old-{n}") for n in range(100)]', @session);
    yields('nothing among many old files', run('os.remove("a")', @session), []);
    yields('one among many old files', run('put("old-7")', @session), ['old-7']);
};

done_testing;

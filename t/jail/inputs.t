use v5.30;
use warnings;
use utf8;

use MIME::Base64 qw(encode_base64 encode_base64url);
use Test::Miniapp;

my $server = start_server(
    location => 'miniapp_root @ROOT@/apps; miniapp_sessions on; miniapp_limit disk=2m;'
        . 'client_max_body_size 8m;',
    files => {
        'apps/demo/instructions.md'     => '',
        'apps/shop/samples/prices.csv'  => 'sample',
        'apps/shop/samples/old/1999.md' => 'old',
        'apps/heavy/samples/big.bin'    => 'x' x 3_000_000,
        'apps/linked/instructions.md'   => '',
        'private/secret'                => 'secret',
    },
);
symlink $server->path('private/secret'), $server->path('apps/shop/samples/link') or die $!;
symlink $server->path('private'),        $server->path('apps/shop/samples/up')   or die $!;
symlink $server->path('private'),        $server->path('apps/linked/samples')    or die $!;

my $read_all = <<'END';
import pathlib
{str(p)[12:]: p.read_bytes().decode('latin-1') for p in pathlib.Path('/tmp/inputs').rglob('*')
 if not p.is_dir()}
END

sub inputs_with {
    my (@fields) = @_;
    return $server->run($read_all, @fields)->{result};
}

sub text {
    my ($name, $content) = @_;
    return { name => $name, content => $content };
}

sub base64 {
    my ($name, $content) = @_;
    return { name => $name, content => $content, encoding => 'base64' };
}

sub is_refused {
    my ($status, $error, @fields) = @_;
    my $call = $server->submit('1', @fields);
    is($call->status, $status, "$status for $error");
    like($call->reply->{error}, $error, 'and it says so');
    return;
}

subtest 'bytes arrive unchanged' => sub {
    my $bytes = join '', map {chr} 0 .. 255;
    my $reply = $server->run(
        $read_all,
        files => [
            text('ventes été 销售.csv', "\x{feff}a\r\n\0\n"),
            text('empty',             ''),
            base64('lines',    encode_base64($bytes, "\r\n")),
            base64('url-safe', encode_base64url($bytes)),
            { name => 'url',     dataUrl => 'data:x/y;base64,' . encode_base64($bytes, '') },
            { name => 'percent', dataUrl => 'data:,a%20b%FF' },
        ]
    );
    is_json(
        $reply->{result},
        {
            'ventes été 销售.csv' => "\xef\xbb\xbfa\r\n\0\n",
            empty               => '',
            percent             => "a b\xff",
            map { $_ => $bytes } qw(lines url-safe url)
        },
        'in every encoding'
    );
    has_fields(
        $reply,
        { 'inputs.0' => '/tmp/inputs/ventes été 销售.csv', 'inputs.5' => '/tmp/inputs/percent' },
        'the reply lists their paths'
    );

    my $large = encode_base64($bytes x 4000) =~ s{/}{\\/}gr =~ s{\n}{\\n}gr;
    my $code  = q{open('/tmp/inputs/a', 'rb').read() == bytes(range(256)) * 4000};
    my $file  = qq({"name": "a", "encoding": "base64", "content": "$large"});
    my $body  = qq({"code": "$code", "files": [$file]});
    has_fields(
        $server->request(POST => '/mini-apps/demo/exec', body => $body)->reply,
        { result => true },
        'and through JSON escapes, over several steps'
    );
};

subtest 'the folder' => sub {
    has_fields(
        $server->run('import os; os.listdir("/tmp/inputs")'),
        { result => [], inputs => absent },
        'is there without files'
    );
    for my $change ('open("/tmp/inputs/a", "w")', 'open("/tmp/inputs/new", "w")',
        'os.rename("/tmp/inputs", "/tmp/moved")', 'open("/run/miniapp/stage/a", "w")')
    {
        has_fields(
            $server->run("import os; $change", files => [ text(a => 'a') ]),
            { error => qr/OSError: .*(Read-only|busy)/ },
            "withstands $change"
        );
    }
};

subtest 'bad files' => sub {
    is_refused(400, qr/"a\.bin" is not valid base64/, files => [ base64('a.bin', $_) ])
        for 'a!b=', 'AAAAA', 'AA==AA==';
    is_refused(400, qr/"u" is not a valid data URL/, files => [ { name => 'u', dataUrl => $_ } ])
        for 'data:text/plain', 'data:;base64,#';
    is_refused(
        413,
        qr/"second" does not fit within the disk limit/,
        files => [ map { text($_, 'x' x 1_500_000) } qw(first second) ]
    );
    is_refused(413, qr/"\d+" does not fit/, files => [ map { text("$_", '') } 1 .. 3000 ]);
};

subtest 'samples' => sub {
    my @shop = (uri => '/mini-apps/shop/exec');

    is_json(
        inputs_with(@shop),
        { 'prices.csv' => 'sample', 'old/1999.md' => 'old' },
        'come with their folders and without links'
    );
    is_json(
        inputs_with(@shop, files => [ text('prices.csv', 'mine'), text(old => 'flat') ]),
        { 'prices.csv' => 'mine', old => 'flat' },
        'yield to given files'
    );
    is_json(inputs_with(uri => '/mini-apps/linked/exec'), {}, 'are not reached through a link');
    is_refused(413, qr/sample "big\.bin" does not fit/, uri => '/mini-apps/heavy/exec');
    is_json(
        inputs_with(uri => '/mini-apps/heavy/exec', files => [ text('big.bin', 'small') ]),
        { 'big.bin' => 'small' },
        'take no room when replaced'
    );
};

subtest 'a session' => sub {
    my @session = (uri => '/mini-apps/shop/exec', session => 's');
    my %held    = ('prices.csv' => 'mine', old => 'flat', a => 'two');

    $server->run('kept = 1', @session, files => [ text(a => 'one'), text('prices.csv', 'mine') ]);
    is_json(inputs_with(@session, files => [ text(a => 'two'), text(old => 'flat') ]),
        \%held, 'keeps inputs, and replaces them by name');

    is_refused(400, qr/"b"/, @session, files => [ text(a => 'three'), base64(b => '!') ]);
    is_refused(413, qr/"b"/, @session, files => [ text(a => 'three'), text(b => 'x' x 3e6) ]);
    is_refused(413, qr/stdin/, @session, files => [ text(a => 'three') ], stdin => 'x' x 3e6);
    is_json(inputs_with(@session), \%held, 'a refused call changes no input');
    has_fields(
        $server->run('open("/tmp/room", "w").write("x" * 1900000); kept', @session),
        { result => 1, 'session.fresh' => false },
        'and costs neither state nor room'
    );

    has_fields(
        $server->run('open("/tmp/room", "a").write("x" * 1000000)', @session),
        { error => qr/No space left/ },
        'the code fills the disk'
    );
    is_refused(413, qr/"c"/, @session, files => [ text(c => 'c') ]);
    $server->run('import os; os.remove("/tmp/room"); os.chmod("/tmp", 0o100)', @session);
    has_fields(
        $server->run('[kept, open("/tmp/inputs/c").read()]', @session, files => [ text(c => 'c') ]),
        { result => [ 1, 'c' ] },
        'once there is room, files arrive again'
    );
};

done_testing;

# A build from its first save to its release, through failures, crashes and sessions.

use v5.30;
use warnings;

use Carp qw(croak);
use Test::Miniapp;
use Test::Miniapp::Builds qw(start_builder add change current settled run_in);
use Test::Miniapp::Registry;

my $VERSION_OF_TINY = 'import tiny; tiny.version';

my $registry = Test::Miniapp::Registry->new;
my $server   = start_builder(
    $registry,
    http_config => 'miniapp_pool wait=3s; map $http_x_role $role { "" admin; default $http_x_role; }',
    location    => 'miniapp_default_sandbox $http_x_default; miniapp_languages python javascript bash; miniapp_tools exec; miniapp_role $role;',
    alerts      => qr/helper/,
);

sub builds_with {
    my ($file) = @_;
    return map {s{/packages/[^/]+$}{}r} glob $server->path("state/sandboxes/1/*/packages/$file*");
}

sub is_refused {
    my ($sandbox, $language, $expected, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $call = $server->submit('1', language => $language, map { $_ => $sandbox->{name} } qw(user sandbox));
    return has_fields({ %{ $call->reply }, http => 0 + $call->status }, { http => 409, %$expected }, $name);
}

$registry->refuse(greeter => 429);
my $old   = add($server, old   => python     => 'tiny==1.0.0');
my $flaky = add($server, flaky => python     => 'greeter');
my $node  = add($server, node  => javascript => 'tiny@1');
settled($server, $_) for $old, $flaky, $node;

subtest 'equal sets share a build' => sub {
    my $asked = $registry->requests;
    my $twin  = add($server, twin => python => '# the same', 'Tiny == 1.0.0');

    has_fields(settled($server, $twin),                  { buildStatus => 'ready' }, 'the second is ready');
    has_fields(run_in($server, $twin, $VERSION_OF_TINY), { result      => '1.0.0' }, 'and works');
    is(scalar $registry->requests,    $asked, 'no installer ran for it');
    is(scalar builds_with('tiny.py'), 1,      'there is one build');

    change($server, DELETE => $twin);
    has_fields(run_in($server, $old, $VERSION_OF_TINY), { result => '1.0.0' }, 'which the first keeps');
};

subtest 'a failed build' => sub {
    is_refused($flaky, python => { errorCode => 'sandbox_failed', error => qr/limiting/ }, 'refuses runs');
    $registry->restore('greeter');
    change($server, PATCH => $flaky, { dependencies => ['greeter'] });
    has_fields(settled($server, $flaky), { buildStatus => 'ready', errorCode => undef }, 'is retried by saving');
    has_fields(run_in($server, $flaky, 'import greeter; greeter.main()'), { stdout => "hello\n" }, 'and works');
};

is_refused($old, javascript => { errorCode => 'sandbox_language' }, 'another language is refused');

subtest 'bash takes a sandbox of any language' => sub {
    my $python = 'python -c "import tiny; print(tiny.version)"';
    my %cases  = (
        'for Python'   => [ $old,  $python ],
        'for Node'     => [ $node, q{node -p 'require("tiny").version'} ],
        'in a session' => [ $old,  $python, session => 'shell' ],
        'by default'   => [ $old,  $python, sandbox => undef, headers => { 'X-Default' => 'old' } ],
    );
    has_fields(run_in($server, @{ $cases{$_} }, language => 'bash'), { stdout => "1.0.0\n" }, $_) for sort keys %cases;
    $server->request(DELETE => '/mini-apps/demo/exec?session=shell', user => 'old')->response;
    has_fields($server->run('echo 1', language => 'bash', headers => { 'X-Default' => 'gone' }),
        { result => 1 }, 'and needs no default');

    $registry->hold('chain-end');
    my $slow = add($server, slow => python => 'chain-end');
    has_fields($server->run('echo 1', language => 'bash', user => 'slow', headers => { 'X-Default' => 'slow' }),
        { result => 1 }, 'nor waits for one');
    change($server, DELETE => $slow);
    $registry->restore('chain-end');
};

subtest 'miniapp_default_sandbox' => sub {
    my %default = (user => 'old', headers => { 'X-Default' => 'old' });
    has_fields($server->run($VERSION_OF_TINY, %default), { result => '1.0.0' }, 'serves a request that names none');
    has_fields($server->run($VERSION_OF_TINY, user => 'old'), { error => qr/ModuleNotFound/ }, 'unless it is empty');
    has_fields(
        run_in($server, $old, $VERSION_OF_TINY, headers => { 'X-Default' => 'other' }),
        { result => '1.0.0' },
        'and yields to a name'
    );
};

subtest 'a session keeps its sandbox' => sub {
    for my $case ([ $old, $VERSION_OF_TINY ], [ $node, 'require("tiny").version' ]) {
        my ($sandbox, $code) = @$case;
        run_in($server, $sandbox, '1', session => 'kept');
        has_fields(
            run_in($server, $sandbox, $code, session => 'kept', sandbox => undef),
            { result => '1.0.0', 'session.fresh' => false },
            "in $sandbox->{language}"
        );
    }

    my %call = (user => 'old', body => { code => $VERSION_OF_TINY, session => 'kept' }, headers => { 'X-Role' => 'none' });
    has_fields($server->request(POST => '/mini-apps/demo/exec', %call)->reply, { errorCode => 'forbidden' }, 'but not for a revoked role');
};

subtest 'a build is released' => sub {
    change($server, DELETE => $_) for $old, $flaky;
    eventually 'when its sandbox is deleted', sub { !builds_with('greeter.py') };
    is(scalar builds_with('tiny.py'), 1, 'but not while a session uses it');
    has_fields(
        $server->run('open("/opt/sandbox/tiny.py").read()', user => 'old', session => 'kept'),
        { result => qr/1[.]0[.]0/ },
        'which can still read it'
    );
    is($server->request(DELETE => '/mini-apps/demo/exec?session=kept', user => 'old')->status, 200, 'it ends');
    eventually 'and then the build goes', sub { !builds_with('tiny.py') };
    eventually 'from the disk too', sub { !(() = glob $server->path('state/sandboxes/scratch/*')) };
};

$registry->hold('chain-end');
my $chain = add($server, chain => python => 'chain-top');

sub chain_works {
    my ($name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $reply = wait_until 'the build has ended', sub {
        my $answer = run_in($server, $chain, 'import chain_top; chain_top.chain');
        return ($answer->{errorCode} // '') ne 'sandbox_building' && $answer;
    };
    return has_fields($reply, { result => 'top middle end' }, $name);
}

subtest 'a build in progress' => sub {
    wait_until 'pip is held up', sub { $registry->requests(qr/chain-end/) };
    eventually 'shows as building', sub { current($server, $chain)->{buildStatus} eq 'building' };
    is_refused($chain, python => { errorCode => 'sandbox_building' }, 'refuses a run that has waited');
    has_fields($server->run('6 * 7'), { result => 42 }, 'holds up no other run');

    my $helper = $server->helper;
    kill KILL => $helper;
    wait_until 'the helper is dead', sub { !is_alive($helper) };
    $registry->restore('chain-end');
    has_fields(settled($server, $chain), { buildStatus => 'ready' }, 'is taken up after the helper was killed');
    chain_works('and works');
};

subtest 'a build for another version of the interpreter' => sub {
    $server->stop;
    wait_until 'the helper has exited', sub { !$server->helper };
    my ($build) = builds_with('chain_top.py');
    my $outdated = $build =~ s/-[\d.]+$/-2.7.18/r;
    rename $build, $outdated or croak "rename: $!";
    write_file("$outdated/packages/chain_top.py", "chain = 'outdated'\n");

    $server->start;
    chain_works('is not used');
    ok(-d $build, 'but made again');
};

done_testing;

#!/usr/bin/perl

# With the exec tool, Python starts programs as the plain interpreter does.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(location => 'miniapp_tools exec json_parse;');

has_fields(
    $server->run(<<~'END'),
        import subprocess, sys
        subprocess.run(["echo", "shared"])
        subprocess.check_output([sys.executable, "-c", "print(input())"], input="fed", text=True)
        END
    { result => "fed\n", stdout => "shared\n", stderr => '' },
    'subprocess'
);

has_fields(
    $server->run(<<~'END'),
        try:
            exec(command="echo out; echo err >&2; exit 3")
        except ToolError as error:
            seen = [error.exitCode, error.stdout, error.stderr, error.status]
        seen
        END
    { result => [ 3, "out\n", "err\n", undef ] },
    'a ToolError has the exit code and the output'
);

for my $method (qw(spawn forkserver)) {
    has_fields(
        $server->run(<<~'END', params => { method => $method, step => 10 }),
            import multiprocessing
            step = params["step"]
            def work(text):
                return json_parse(text)["value"] + step
            if __name__ == "__main__":
                with multiprocessing.get_context(params["method"]).Pool(2) as pool:
                    print(pool.map(work, ["1", "2"]))
                    try:
                        pool.apply(work, ["{"])
                    except ToolError:
                        print("failed")
            END
        { ok => true, stdout => "[11, 12]\nfailed\n", stderr => '' },
        "the children of $method have params and tools"
    );
}

$server = start_server();
for my $method (qw(spawn forkserver)) {
    has_fields(
        $server->run("import multiprocessing; multiprocessing.get_context('$method').Pool(1)"),
        { status => 'error', error => qr/PermissionError/ },
        "without the tool, $method fails at once"
    );
}

done_testing;

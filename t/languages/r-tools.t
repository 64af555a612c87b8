#!/usr/bin/perl

# How R calls tools.

use v5.30;
use warnings;

use Test::Miniapp;

my $SCHEMA = <<~'END';
    {"type": "object", "properties": {
        "ids": {"type": "array"}, "name": {"type": "string"}, "extra": {"type": "object"},
        "filters": {"type": "array", "items": {"properties": {"tags": {"type": ["array", "null"]}}}}}}
    END

run_blocks(
    backend => sub {
        my $text = $_[0]->content;
        return (200, [ 'Content-Type' => 'text/plain' ], "got $text") if $_[0]->uri =~ /typed/;
        return (from_json($text)->{status} // 200, [ 'Content-Type' => 'application/json' ], $text);
    },
    config => <<~'END',
        miniapp_define_tool echo /echo;
        miniapp_define_tool typed /typed schema=@ROOT@/typed.json;
        miniapp_define_tool greet /greet;
        location = /echo  { internal; proxy_pass http://@BACKEND@; }
        location = /typed { internal; proxy_pass http://@BACKEND@; }
        location = /greet { internal; default_type text/plain; return 200 hello; }
        END
    location => 'miniapp_languages r; miniapp_sessions on; miniapp_tools read_json json_parse exec echo typed greet;',
    files    => { 'typed.json' => $SCHEMA },
);
done_testing;

__DATA__

=== by name, by position, by a list and by call()
--- code
writeLines('{"n": [1, 2]}', "/tmp/a.json")
arguments <- list(path = "/tmp/a.json")
answers <- list(tools$read_json(path = "/tmp/a.json"), tools$read_json("/tmp/a.json"),
                tools$read_json(arguments), tools$call("read_json", arguments))
sapply(answers, function(answer) sum(answer$value$n))
--- reply: {"result": [3, 3, 3, 3], "toolCallCount": 4}

=== no arguments, and an answer in plain text
--- code: list(tools$echo(), tools$greet())
--- result: [{}, "hello"]

=== the schema decides between a scalar and an array
--- code: tools$typed(name = "a", 1, extra = list(), filters = list(list(tags = "x")))
--- reply_like
result: ^got \{"name":"a","ids":\[1\],"extra":\{\},"filters":\[\{"tags":\["x"\]\}\]\}$

=== where it is silent, I() does
--- code: tools$typed(a = I(1), b = 1)
--- reply_like
result: ^got \{"a":\[1\],"b":1\}$

=== list() and names()
--- code: list(sort(sapply(tools$list(), `[[`, "name"))[1:2], is.null(tools$read), "echo" %in% names(tools))
--- reply: {"result": [["echo", "exec"], true, true], "toolCallCount": 0}

=== a failure is a ToolError with the status
--- code: tryCatch(tools$echo(status = 418), ToolError = function(e) list(e$status, inherits(e, "error")))
--- result: [418, true]

=== uncaught, it has the line of the program
--- code
x <- 1
tools$call("read", list(path = "a"))
--- reply_like
error: ToolError: Tool not allowed: read\n.*\n  line 2: tools.call[^\n]*$

=== a tool that is not defined is named
--- code: tools$read("a")
--- reply_like
error: Tool not allowed: read

=== mistakes in a call
--- code
why <- function(call) tryCatch(call, ToolError = conditionMessage)
c(why(tools$json_parse("1", "2")), why(tools$echo(a = 1, a = 2)), why(tools$call("echo", 1:2)), why(tools$call("")))
--- result
["json_parse: too many positional arguments; it takes text.", "echo: the argument a is given twice.",
 "echo: the arguments must be a named list.", "Tool not allowed: "]

=== a large call
--- code: nchar(tools$json_parse(paste0('"', strrep("x", 3e6), '"'))$value)
--- result: 3000000

=== from forked workers
--- code: unlist(parallel::mclapply(1:6, function(n) tools$echo(n = n)$n, mc.cores = 3))
--- reply: {"result": [1, 2, 3, 4, 5, 6], "toolCallCount": 6}

=== with the exec tool, R starts programs too
--- code: c(trimws(tools$exec("echo a")$stdout), system("echo b", intern = TRUE), basename(Sys.which("ls")))
--- result: ["a", "b", "ls"]

=== a session's call is interrupted while it waits for a tool
--- code: echo <- tools$echo; tools$exec("sleep 60")
--- fields: {"session": "s", "timeoutMs": 500}
--- reply: {"status": "timeout"}

=== and the next has its own allowlist
--- code: list(is.null(tools$echo), tryCatch(echo(), ToolError = conditionMessage))
--- fields: {"session": "s", "tools": ["exec"]}
--- reply: {"result": [true, "Tool not allowed: echo"], "session.fresh": false}

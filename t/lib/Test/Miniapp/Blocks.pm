package Test::Miniapp::Blocks;

# Runs the blocks of a suite's __DATA__. Test::Nginx::Socket sends each request and checks its own
# sections. nginx itself is managed here, because Test::Nginx 0.17 listens on every interface and
# knows nothing of logs or of configurations that must fail.

use v5.30;
use warnings;

use Test::Miniapp::Server;
use Test::Miniapp::Util;
use Test::Nginx::Socket;

my @CONFIG = qw(main_config http_config config location);
my @NATIVE = qw(
    request raw_request pipelined_requests more_headers
    error_code response_headers response_headers_like response_body response_body_like
);

# Our own expectations. Each gets the section's value, what was observed, and a name for its test.
my %CHECKS = (
    result       => \&check_result,
    reply        => \&check_reply,
    absent       => \&check_absent,
    reply_like   => \&check_reply_like,
    error_log    => sub { check_log('error_log',  @_) },
    access_log   => sub { check_log('access_log', @_) },
    no_error_log => \&check_no_error_log,
);

my @SETUP = (@CONFIG, qw(user_files needs ONLY LAST));
my %KNOWN = map { $_ => 1 } @SETUP, @NATIVE, keys %CHECKS, qw(code fields body uri user config_error);

# Test::Nginx would heed only one section of each of these groups.
my @RIVALS = (
    [qw(code body request raw_request pipelined_requests)],
    [qw(fields body request raw_request pipelined_requests)],
    [qw(uri request raw_request pipelined_requests)],
    [qw(response_body response_body_like)],
    [qw(response_headers response_headers_like)],
);

sub run_all {
    my (%defaults) = @_;
    no_nginx_manager();
    server_addr('127.0.0.1');
    timeout($Test::Miniapp::Util::PATIENCE);

    # Unless it has seen this call, Test::Base runs tests of its own after done_testing().
    Test::More->builder->plan;

    my @blocks = blocks() or fail('the suite has blocks');
    my %running;
    run_block($_, \%defaults, \%running) for @blocks;
    return;
}

sub run_block {
    my ($block, $defaults, $running) = @_;
    my %section = map { $_ => scalar $block->$_ } @{ $block->_section_order };
    my $name    = $block->name;

    if (my $mistake = mistake($block, \%section)) {
        return fail("$name - $mistake");
    }
    if (my $reason = lacks(split ' ', $section{needs} // '')) {
        return Test::More->builder->skip("$name - $reason");
    }

    my %options = server_options(\%section, $defaults);
    if (defined $section{config_error}) {
        my $output = Test::Miniapp::Server->new(%options)->config_error // '';
        like($output, $_, "$name - config_error") for patterns($section{config_error});
        return;
    }

    # Neighbours with the same configuration share a server.
    my $key = to_json([ @section{ @CONFIG, 'user_files' } ]);
    if (($running->{key} // '') ne $key) {
        %$running = ();
        %$running = (key => $key, server => Test::Miniapp::Server->new(%options)->start);
    }

    my $seen = exchange($name, \%section, $running->{server});
    $CHECKS{$_}->($section{$_}, $seen, "$name - $_") for grep { exists $section{$_} } sort keys %CHECKS;
    return;
}

sub mistake {
    my ($block, $section) = @_;
    my %count;
    for my $name (@{ $block->_section_order }) {
        return "unknown section $name"  if !$KNOWN{$name};
        return "repeated section $name" if $count{$name}++;
        return "empty section $name"
            if ($section->{$name} // '') eq '' && $name =~ /^absent|error|_log$|^re(?:sult|ply)|_like$|headers$/;
    }
    my %setup = map { $_ => 1 } @SETUP;
    for my $group (@RIVALS, map { [ 'config_error', $_ ] } grep { !$setup{$_} } keys %KNOWN) {
        my @present = grep { $count{$_} } @$group;
        return "@present exclude each other" if @present > 1 && $present[0] ne $present[1];
    }
    return;
}

# A block's configuration follows the suite's.
sub server_options {
    my ($section, $defaults) = @_;
    my %options = %$defaults;
    for my $part (grep { exists $section->{$_} } @CONFIG) {
        $options{$part} = join "\n", $options{$part} // (), $section->{$part} // '';
    }
    my (undef, %files) = split /^>>> (\S+)\n/m, $section->{user_files} // '', -1;
    $options{files} = { %{ $options{files} // {} }, %files };
    return %options;
}

sub structure {
    my ($value) = @_;
    return ref $value ? $value : from_json($value);
}

sub native_sections {
    my ($section, $server) = @_;
    my %native = map { $_ => $section->{$_} // '' } grep { exists $section->{$_} } @NATIVE;
    $_ = $server->expand($_) for grep { !ref } values %native;

    my $user = $section->{user} // $Test::Miniapp::Server::USER;
    $native{more_headers} = "X-User: $user\n" . ($native{more_headers} // '') if $user ne '';
    return %native if grep {/request/} keys %native;

    my $body = $section->{body} // request_body($section, $server);
    my $uri  = $section->{uri}  // $Test::Miniapp::Server::EXEC_URI;
    my @head = (
        (defined $body ? 'POST' : 'GET') . " $uri HTTP/1.1",
        'Host: localhost',
        'Connection: close',
        'Content-Length: ' . length($body // ''),
        split /\n/, delete $native{more_headers} // '',
    );
    return (%native, raw_request => join "\r\n", @head, '', $body // '');
}

sub request_body {
    my ($section, $server) = @_;
    my %fields = %{ structure($section->{fields} // {}) };
    utf8::decode($fields{code} = $server->expand($section->{code})) if defined $section->{code};
    return %fields || $section->{fields} ? to_json(\%fields) : undef;
}

# Lets Test::Nginx make the request, and returns the last response with where the logs stood before.
sub exchange {
    my ($name, $section, $server) = @_;
    my %seen = (server => $server, map { $_ => length $server->$_ } qw(error_log access_log));
    $seen{error_log} = 0 if !$server->{has_served}++;

    my %native = (name => $name, native_sections($section, $server));
    my $block  = Test::Base::Block->new;
    $block->set_value($_, $native{$_}) for keys %native;

    # Test::Nginx has no hook for the response.
    my $parse = \&Test::Nginx::Socket::parse_response;
    no warnings qw(once redefine prototype);    ## no critic (ProhibitNoWarnings)
    local *Test::Nginx::Socket::parse_response = sub { ($seen{response}) = my @all = &$parse; @all };
    $Test::Nginx::Util::ServerPort = $Test::Nginx::Util::ServerPortForClient = $server->port;
    Test::Nginx::Util::run_test($block);
    return \%seen;
}

sub decoded {
    my ($seen) = @_;
    my $body = $seen->{response} ? $seen->{response}->content : '';
    return eval { from_json($body) } // $body;
}

sub check_result {
    my ($expected, $seen, $name) = @_;
    return has_fields(decoded($seen), { status => 'ok', result => structure($expected) }, $name);
}

sub check_reply {
    my ($expected, $seen, $name) = @_;
    return has_fields(decoded($seen), structure($expected), $name);
}

sub check_absent {
    my ($paths, $seen, $name) = @_;
    return has_fields(decoded($seen), { map { $_ => absent } split ' ', $paths }, $name);
}

sub check_reply_like {
    my ($lines, $seen, $name) = @_;
    utf8::decode($lines);
    for my $line (grep {/\S/} split /\n/, $lines) {
        my ($path, $pattern) = $line =~ /^([\w.]+): (.+)/ or return fail("$name: bad line $line");
        has_fields(decoded($seen), { $path => qr/$pattern/s }, "$name $path");
    }
    return;
}

# Lines of literal text, or with "eval", a pattern or a list of patterns and texts.
sub patterns {
    my ($value) = @_;
    my @items = ref $value eq 'ARRAY' ? @$value : ref $value ? $value : grep {/\S/} split /\n/, $value;
    return map { ref $_ ? $_ : qr/\Q$_\E/ } @items;
}

# nginx may write a line after it has answered.
sub check_log {
    my ($log, $expected, $seen, $name) = @_;
    my $news = sub { substr $seen->{server}->$log, $seen->{$log} };
    for my $pattern (patterns($expected)) {
        eventually("$name has $pattern", sub { $news->() =~ $pattern }) or diag($news->());
    }
    return;
}

sub check_no_error_log {
    my ($unwanted, $seen, $name) = @_;
    my $news = substr $seen->{server}->error_log, $seen->{error_log};
    unlike($news, $_, "$name lacks $_") for patterns($unwanted);
    return;
}

1;

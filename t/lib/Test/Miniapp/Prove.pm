package Test::Miniapp::Prove;

# prove's harness. It starts the longest suites first, so that no core idles at the end, and fails
# a suite that skips for a reason that t/expected-skips does not have.

use v5.30;
use warnings;

use List::Util qw(any);
use Test::Miniapp::Util qw(read_file write_file);

use parent 'TAP::Harness';

my $TIMES = 't/times';

sub is_expected {
    my ($reason) = @_;
    my @rows     = grep { !/^(?:#|$)/ } split /\n/, read_file('t/expected-skips');
    return any {
        my ($where, $text) = split ' ', $_, 2;
        ($where eq 'anywhere' || !$ENV{CI}) && index($reason, $text) >= 0;
    } @rows;
}

sub make_parser {
    my ($self, @arguments) = @_;
    my ($parser, $session) = $self->SUPER::make_parser(@arguments);
    my $suite = $arguments[0]->description;

    # The parser does not look into subtests, so this reads the lines themselves.
    $parser->callback(ALL => sub {
        my ($reason) = shift->raw =~ /^\s*(?:ok\b.*?|1[.][.]0\s*)(?<!\\)#\s*skip\S*\s*(.*)/i or return;
        return $self->{skips}{"$suite: $reason"} = 1 if is_expected($reason);
        return $parser->_add_error("Unexpected skip: $reason");
    });
    return ($parser, $session);
}

# A suite with no recorded time may be long, so it goes first. Unit tests are short.
sub runtests {
    my ($self, @suites) = @_;
    my %seconds = reverse split ' ', read_file($TIMES);
    my %rank    = map { $_ => $seconds{$_} // (m{/unit/} ? 0 : 'Inf') } @suites;
    my $results = $self->SUPER::runtests(sort { $rank{$b} <=> $rank{$a} || $a cmp $b } @suites);

    say "Skipped in $_" for sort keys %{ $self->{skips} // {} };
    record_times($results, %seconds) if $ENV{TEST_RECORD_TIMES};
    return $results;
}

sub record_times {
    my ($results, %seconds) = @_;
    for my $suite (grep {m{^t/}} $results->descriptions) {
        my ($parser) = $results->parsers($suite);
        $seconds{$suite} = $parser->end_time - $parser->start_time;
    }
    return write_file($TIMES, join '', map { sprintf "%3.0f %s\n", $seconds{$_}, $_ } grep {-e} sort keys %seconds);
}

1;

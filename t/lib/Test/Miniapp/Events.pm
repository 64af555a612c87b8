package Test::Miniapp::Events;

# Reads a run's server-sent events as they arrive, through curl.

use v5.30;
use warnings;

use Carp qw(croak);
use File::Temp ();
use Test::Miniapp::Util;

# Returns once the response's head has arrived. @options are curl's.
sub new {
    my ($class, $url, $fields, @options) = @_;
    my $body = File::Temp->new;
    write_file("$body", to_json($fields));

    my @curl = (qw(curl -sN -D - --noproxy * -m), $Test::Miniapp::Util::PATIENCE, '--data-binary', "\@$body");
    push @curl, map { ('-H', $_) } 'X-User: ada', 'Accept: text/event-stream', 'Expect:';

    ## no critic (RequireBriefOpen)
    my $pid = open my $pipe, '-|', @curl, @options, $url or croak "curl: $!";
    ## use critic
    local $/ = "\r\n\r\n";
    return bless { pid => $pid, pipe => $pipe, head => scalar(readline $pipe) // '' }, $class;
}

sub head {
    my ($self) = @_;
    return $self->{head};
}

# The next [name, data], where a comment's name is ":"; undef at the end.
sub next_block {
    my ($self) = @_;
    local $/ = "\n\n";
    my $block = readline($self->{pipe}) // return;
    return [ ':', $1 ]          if $block =~ /\A:(.*)\n\n\z/;
    return [ $1, from_json($2) ] if $block =~ /\Aevent: (\w+)\ndata: (.*)\n\n\z/;
    croak 'not an event: ', substr $block, 0, 300;
}

sub next_event {
    my ($self) = @_;
    while (my $block = $self->next_block) {
        return $block if $block->[0] ne ':';
    }
    return;
}

# The events that are left. Dies unless the response ends as it should.
sub rest {
    my ($self) = @_;
    my @events;
    while (my $event = $self->next_event) {
        push @events, $event;
    }
    close $self->{pipe} or croak 'curl exited with ', $? >> 8;
    delete $self->{pid};
    return @events;
}

sub DESTROY {
    my ($self) = @_;
    local $? = 0;
    kill TERM => $self->{pid} // return;
    return close $self->{pipe};
}

1;

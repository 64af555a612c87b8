package Test::Miniapp::Builds;

# A server that builds sandboxes from a Test::Miniapp::Registry. Each sandbox has a workspace of its
# own, named after it, so that no suite runs out of its budget of changes.

use v5.30;
use warnings;

use Carp qw(croak);
use Test::Miniapp;

use parent 'Exporter';

our @EXPORT_OK = qw(start_builder add change current settled run_in);

sub start_builder {
    my ($registry, %options) = @_;
    return start_server(
        %options,
        http_config => $registry->directives . <<~'CONF' . ($options{http_config} // ''),
            miniapp_languages python javascript;
            miniapp_role admin;
            miniapp_sessions on;
            miniapp_limit time=20s;
            CONF
        config => 'location /sandboxes { miniapp_sandboxes; }',
    );
}

sub ask {
    my ($server, $method, $uri, %with) = @_;
    my $call = $server->request($method, $uri, %with);
    croak "$method $uri: ", $call->body if $call->status != 200;
    return $call->reply->{sandbox};
}

sub add {
    my ($server, $name, $language, @dependencies) = @_;
    my %fields = (name => $name, language => $language, dependencies => \@dependencies);
    return ask($server, POST => '/sandboxes', user => $name, body => \%fields);
}

sub change {
    my ($server, $method, $sandbox, $fields) = @_;
    return ask($server, $method, "/sandboxes/$sandbox->{id}", user => $sandbox->{name}, body => $fields);
}

sub current {
    my ($server, $sandbox) = @_;
    return change($server, GET => $sandbox);
}

# The sandbox, once its build has ended.
sub settled {
    my ($server, $sandbox) = @_;
    local $Test::Miniapp::Util::PATIENCE = 180;    # it may be last in the queue
    return wait_until "$sandbox->{name} is built", sub {
        my $now = current($server, $sandbox);
        return $now->{buildStatus} =~ /ready|failed/ && $now;
    };
}

sub run_in {
    my ($server, $sandbox, $code, %fields) = @_;
    return $server->run(
        $code,
        user     => $sandbox->{name},
        sandbox  => $sandbox->{name},
        language => $sandbox->{language},
        %fields
    );
}

1;

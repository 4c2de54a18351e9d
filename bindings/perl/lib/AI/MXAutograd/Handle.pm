package AI::MXAutograd::Handle;

use v5.24;
use warnings;
use experimental 'signatures';

# What the classes that own a library handle share. Such an object is a blessed reference to the handle.

use Carp         qw(croak);
use Exporter     qw(import);
use Scalar::Util qw(blessed);

use AI::MXAutograd::Native qw(check pointers_at);

our @EXPORT_OK = qw(NDARRAY adopt adopt_list describe handle_of handles_of is_a list_of returned);

use constant NDARRAY => 'AI::MXAutograd::NDArray';

# The custom functions that graphs still need, by the context that their callbacks get.
our %FUNCTIONS_IN_USE;    ## no critic (ProhibitPackageVars)

# A copy in a new thread would free the handle under its owner.
sub CLONE_SKIP (@) { return 1 }

sub STORABLE_freeze ($self, @) { croak ref($self) . ' cannot be copied or stored' }

# Freeing a graph may call back into Perl. That overwrites $@, and at exit the callback may be gone already.
sub DESTROY ($self) {
    return if %FUNCTIONS_IN_USE && ${^GLOBAL_PHASE} eq 'DESTRUCT';
    local $@ = undef;
    $self->_free;
    return;
}

sub is_a ($class, $value) { return defined blessed $value && $value->isa($class) }

sub describe ($value) { return !defined $value ? 'undef' : ref $value ? 'a reference to ' . ref $value : "'$value'" }

sub handle_of ($class, $name, $value) {
    return ref $value eq $class
      || is_a($class, $value) ? $value->$* : croak "$name: expected an $class, got " . describe($value);
}

sub handles_of ($class, $name, @values) {
    return [map { handle_of($class, $name, $_) } @values];
}

# Takes one thing or a reference to a list of them.
sub list_of ($value) { return ref $value eq 'ARRAY' ? $value->@* : $value }

# Calls a function whose last argument receives a new handle. NULL becomes undef.
sub adopt ($class, $function, @arguments) {
    check($function->(@arguments, \my $handle));
    return $handle ? bless \$handle, $class : undef;
}

sub adopt_list ($class, $address, $count) {
    return map { $_ ? bless \(my $handle = $_), $class : undef } pointers_at($address, $count);
}

# Results for the caller's context: the list, or else its only item, or else a reference to it.
sub returned (@results) { return wantarray ? @results : @results == 1 ? $results[0] : \@results }

1;

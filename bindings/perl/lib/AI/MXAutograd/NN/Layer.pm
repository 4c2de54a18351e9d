package AI::MXAutograd::NN::Layer;

use v5.24;
use warnings;
use experimental 'signatures';

# A module whose forward pass is in the library: a layer, a loss or a checkpoint. See AI::MXAutograd::NN.

use parent 'AI::MXAutograd::Module';

use Carp         qw(croak);
use List::Util   qw(any pairs uniq);
use Scalar::Util qw(blessed looks_like_number refaddr);

use AI::MXAutograd::Handle qw(NDARRAY adopt_list describe handle_of returned);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::Operator;

# Makes a layer with a function whose last three arguments receive a module and its arrays.
sub made_by ($class, $function, @arguments) {
    check($function->(@arguments, \my $handle, \my $count, \my $handles));
    my @arrays = adopt_list(NDARRAY, $handles, $count);
    my $self   = bless {}, $class;
    check(MXAGModuleListArrays($self->_own($handle), \$count, \my $names, \my $kinds, \my $followed));
    my @names = texts_at($names, $count);
    $self->@{@names} = @arrays;
    $self->{_module}->@{qw(names sent)} = (\@names, \@arrays);    # a twin shares `sent`, as it does the handle
    return $self;
}

# Values and then name => value pairs, as pairs in which the former have no name.
sub _keyed ($caller, $is_value, @arguments) {
    my @named = ref $arguments[-1] eq 'HASH' ? (pop @arguments)->%* : ();
    my @pairs;
    push @pairs, [undef, shift @arguments] while @arguments && $is_value->($arguments[0]);
    croak "$caller: expected values and then name => value pairs, got " . describe($arguments[-1]) if @arguments % 2;
    return @pairs, map { [c_text($_->[0]), $_->[1]] } pairs @arguments, @named;
}

# Perl's false is the empty string.
sub _option_text ($name, $value) { return AI::MXAutograd::Operator::text($name // 'option', $value) =~ s/\A\z/0/r }

sub new ($class, @arguments) {
    my $is_value = sub ($value) { ref $value || !length $value || looks_like_number $value };
    my @options  = _keyed($class->type, $is_value, @arguments);
    my @texts    = ([(map { $_->[0] } @options), undef], [(map { _option_text($_->@*) } @options), undef]);
    return $class->made_by(\&MXAGModuleCreate, $class->type, scalar @options, @texts);
}

sub _field_names ($self) { return uniq $self->{_module}{names}->@*, $self->SUPER::_field_names }

sub _send_members ($self, @arguments) {
    my $handle = $self->SUPER::_send_members(@arguments);
    $self->{_module}{sent}->@* = $self->@{$self->{_module}{names}->@*};
    return $handle;
}

sub input_names ($self) {
    check(MXAGModuleListInputs($self->_handle, \my $count, \my $names));
    return texts_at($names, $count);
}

# The count and the handles of the layer's arrays. Another thread cannot see those, so its call uses the last ones sent.
sub _arrays ($self) {
    my ($names, $sent, $owner) = $self->{_module}->@{qw(names sent owner)};
    my @arrays = $self->@{$names->@*};
    return scalar @arrays, [map { handle_of(NDARRAY, $names->[$_], $arrays[$_]) } keys @arrays] if blessed $owner;
    croak 'an array of this layer was replaced; call the model\'s `parameters` before starting threads'
      if any { (refaddr($arrays[$_]) // 0) != (refaddr($sent->[$_]) // 0) } keys @arrays;
    return 0, undef;
}

sub forward ($self, @arguments) {
    my @inputs  = _keyed(ref $self, sub ($value) { ref $value || !defined $value }, @arguments);
    my @handles = map { defined $_->[1] ? handle_of(NDARRAY, $_->[0] // 'input', $_->[1]) : undef } @inputs;
    my @call    = (scalar @inputs, [map { $_->[0] } @inputs], \@handles, $self->_arrays);
    check(MXAGModuleCall($self->_handle, @call, \my $count, \my $outputs));
    return returned(adopt_list(NDARRAY, $outputs, $count));
}

1;

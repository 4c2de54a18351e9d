package AI::MXAutograd::NDArray::Index;

use v5.24;
use warnings;
use experimental 'signatures';

# An array with a key, as the library's indexing calls take them. Tied to a scalar, it makes a selection assignable:
# Perl reads the selection, applies `.=` or `+=` to it, and stores the outcome, which this writes to the array itself.
# So the assignment arrives even if the selection is a copy, and the array gets the history of a recorded value.

use Carp         qw(croak);
use Scalar::Util qw(looks_like_number);

use AI::MXAutograd::Arithmetic      qw(EXACT_IN_A_DOUBLE);
use AI::MXAutograd::Handle          qw(NDARRAY adopt describe is_a);
use AI::MXAutograd::Native          qw(:all);
use AI::MXAutograd::NDArray::Values qw(sizes);

no overloading;

use constant {INTEGER => 0, SLICE => 1, NEW_AXIS => 2, ELLIPSIS => 3, ARRAY => 4};
use constant LEFT_OUT => -9_223_372_036_854_775_808;

sub CLONE_SKIP (@) { return 1 }

sub _positions ($list) {
    my $positions = NDARRAY->array($list, dtype => 'float64');
    return NDARRAY->from_bytes(pack('q*', sizes(index => $positions->list)), $positions->shape, dtype => 'int64');
}

# The fields of an MXAGIndexItem.
sub _fields ($self, $item) {
    if (ref $item) {
        push $self->{arrays}->@*,
          my $array = is_a(NDARRAY, $item) ? $item : is_a('PDL', $item) ? NDARRAY->array($item) : _positions($item);
        return ARRAY, 0, 0, 0, $array->$*;
    }
    croak 'index: expected a whole number, a slice such as "1:3", "...", "*" or an array, got ' . describe($item)
      if !defined $item || !looks_like_number($item) && $item !~ /\A(?:[.]{3}|[*]|[^:]*(?::[^:]*){1,2})\z/;
    return $item eq q{*} ? NEW_AXIS : ELLIPSIS, 0, 0, 0, 0 if $item eq q{*} || $item eq '...';
    return INTEGER, sizes(index => $item), 0, 0, 0 if $item !~ /:/;
    return SLICE, (map { length ? sizes(slice => $_) : LEFT_OUT } (split(/:/, $item), q{}, q{}, q{})[0 .. 2]), 0;
}

sub new ($class, $array, @key) {
    my $self  = bless {array => $array}, $class;
    my $items = pack '(q4 Q)*', map { $self->_fields($_) } @key;
    $self->{key} = [scalar @key, $items, 0];
    return $self;
}

sub selection ($self) { return adopt(NDARRAY, \&MXAGNDArrayGetItem, $self->{array}->$*, $self->{key}->@*) }

# The arguments that the assigning calls share. An array that is made for the values lasts as long as this object.
sub _assignment ($self, $values) {
    my @target = ($self->{array}->$*, $self->{key}->@*);
    return @target, undef, $values if !ref $values && looks_like_number($values) && abs $values < EXACT_IN_A_DOUBLE;
    $self->{values} = is_a(NDARRAY, $values) ? $values : NDARRAY->array($values, dtype => $self->{array}->dtype);
    return @target, $self->{values}->$*, 0;
}

sub assign ($self, $values) { return check(MXAGNDArraySetItem($self->_assignment($values))) }

sub assigned_copy ($self, $values) { return adopt(NDARRAY, \&MXAGNDArrayWithItem, $self->_assignment($values)) }

sub TIESCALAR ($class, $self, $selection) {
    $self->{selection} = $selection;
    return $self;
}

sub FETCH ($self) { return $self->{selection} }

sub STORE ($self, $values) {
    $self->assign($values);
    $self->{selection} = is_a(NDARRAY, $values) ? $values : $self->selection;
    return;
}

1;

package AI::MXAutograd::Tree;

use v5.24;
use warnings;
use experimental 'signatures';

# Takes the arrays out of nested lists and hashes, and puts others there. Not for use outside the distribution.

use Carp         qw(croak);
use Exporter     qw(import);
use Scalar::Util qw(looks_like_number refaddr);

use AI::MXAutograd::Arithmetic qw(number_text);
use AI::MXAutograd::Handle     qw(NDARRAY is_a);
use AI::MXAutograd::NDArray;

no overloading;

our @EXPORT_OK = qw(arrays_like filled leaves outline text_of with_arrays);

use constant {SLOT => 'AI::MXAutograd::Tree::Slot', DEEPEST => 64};

my $SLOT = bless [], SLOT;

sub _map_leaves ($code, $value, $depth = 0) {
    croak 'expected lists and hashes that nest at most ' . DEEPEST . ' deep'                 if $depth > DEEPEST;
    return [map { _map_leaves($code, $_, $depth + 1) } $value->@*]                           if ref $value eq 'ARRAY';
    return {map { $_ => _map_leaves($code, $value->{$_}, $depth + 1) } sort keys $value->%*} if ref $value eq 'HASH';
    return scalar $code->($value);
}

sub leaves ($value) {
    my @leaves;
    _map_leaves(sub ($leaf) { push @leaves, $leaf }, $value);
    return @leaves;
}

# A copy with a slot for each array, and then the arrays.
sub outline ($value) {
    my @arrays;
    my $outline = _map_leaves(sub ($leaf) { is_a(NDARRAY, $leaf) && push(@arrays, $leaf) ? $SLOT : $leaf }, $value);
    return $outline, @arrays;
}

sub filled ($outline, @items) {
    return _map_leaves(sub ($leaf) { ref $leaf eq SLOT ? shift @items : $leaf }, $outline);
}

# A copy in which each plain number is an array.
sub with_arrays ($value) {
    return _map_leaves(sub ($leaf) { !ref $leaf && looks_like_number($leaf) ? NDARRAY->array($leaf) : $leaf }, $value);
}

# Two outlines have the same text only if they are equal. Perl prints 15 digits of a number, which may be too few.
sub text_of ($outline) {
    my $kind = ref $outline;
    return 'array' if $kind eq SLOT;
    return '[' . join(', ', map { text_of($_) } $outline->@*) . ']' if $kind eq 'ARRAY';
    return '{' . join(', ', map { text_of($_) . ' => ' . text_of($outline->{$_}) } sort keys $outline->%*) . '}'
      if $kind eq 'HASH';
    return sprintf '%s(%#x)', $kind, refaddr $outline if $kind;
    return 'undef'                                     if !defined $outline;
    return q{'} . $outline =~ s/(['\\])/\\$1/gr . q{'} if !looks_like_number $outline;
    return number_text($outline);
}

# The arrays of a value that must have this outline.
sub arrays_like ($expected, $value, $name) {
    my ($outline, @arrays) = outline($value);
    my ($wanted, $found) = map { text_of($_) } $expected, $outline;
    croak "$name: expected $wanted, got $found" if $wanted ne $found;
    return @arrays;
}

1;

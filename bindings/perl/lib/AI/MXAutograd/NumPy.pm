package AI::MXAutograd::NumPy;

use v5.24;
use warnings;
use experimental 'signatures';

use Carp         qw(croak);
use Scalar::Util qw(looks_like_number);
use Sub::Util    qw(set_subname);
use Symbol       qw(qualify_to_ref);

use AI::MXAutograd::Arithmetic qw(is_integer);
use AI::MXAutograd::Handle     qw(NDARRAY is_a);
use AI::MXAutograd::NDArray;
use AI::MXAutograd::NDArray::Invoke qw(method_for with_number);
use AI::MXAutograd::Operator;
use AI::MXAutograd::Symbol;

no overloading;

use constant SYMBOL => 'AI::MXAutograd::Symbol';

# The operator behind each name. One that follows NumPy 2 replaces its twin that follows MXNet's mx.np.
my %OPERATOR;
for my $prefix (qw(_np_ _npi_ _numpy_)) {
    $OPERATOR{s/\A$prefix//r} = $_ for grep { /\A$prefix/ } AI::MXAutograd::Operator->names;
}

sub _is_number ($value) { return !ref $value && looks_like_number $value }

sub _with_number ($operator, $operand, $number) {
    return with_number($operator, $operand, $number) if is_a(NDARRAY, $operand);
    return SYMBOL->$operator($operand, scalar => $number, is_int => is_integer($number) ? 1 : 0);
}

# An operator such as einsum must be told how many arrays there are. Named parameters may end in a hash.
sub _with_count ($parameter, @arguments) {
    my $count = 0;
    $count++ while is_a(NDARRAY, $arguments[$count]);
    splice @arguments, @arguments - (ref $arguments[-1] eq 'HASH'), 0, $parameter => $count;
    return @arguments;
}

sub _function ($name) {
    my $operator  = $OPERATOR{$name};
    my $on_arrays = method_for($operator);
    my ($number_second, $number_first) = map { $OPERATOR{"${_}_scalar"} } $name, "r$name";
    my $counter;
    return sub ($class, @arguments) {
        if ($number_first && @arguments == 2) {
            return _with_number($number_second, @arguments)         if ref $arguments[0] && _is_number($arguments[1]);
            return _with_number($number_first,  reverse @arguments) if ref $arguments[1] && _is_number($arguments[0]);
        }
        return SYMBOL->$operator(@arguments) if is_a(SYMBOL, $arguments[0]);
        $counter //= AI::MXAutograd::Operator->named($operator)->{count_parameter};
        return $on_arrays->($class, $counter ? _with_count($counter, @arguments) : @arguments);
    };
}

sub functions ($class) {
    my @names = sort grep { !/scalar/ } keys %OPERATOR;
    return @names;
}

sub help ($class, $name) {
    return AI::MXAutograd::Operator->named($OPERATOR{$name} // croak "help: there is no function '$name'")->help;
}

*{qualify_to_ref($_, __PACKAGE__)} = set_subname __PACKAGE__ . "::$_", _function($_) for __PACKAGE__->functions;

1;

__END__

=head1 NAME

AI::MXAutograd::NumPy - the operators that follow NumPy's rules

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd np);

    my $x = nd->array([[1, 2], [3, 4]], dtype => 'int32');
    say np->true_divide($x, 8)->at(0);     # [0.125  0.25] <2 float64>
    say np->sum($x);                       # 10 <scalar int64>
    say $x->at(np->greater($x, 2));        # [3 4] <2 int32>

=head1 DESCRIPTION

Each of the library's NumPy operators is a class method under NumPy's name, without C<linalg.> or C<random.>. They take
and give ordinary arrays, or Symbols, and have gradients. Unlike the methods of L<AI::MXAutograd::NDArray>, they promote
mixed dtypes, give C<bool> for a comparison and C<int64> for a position, make C<float64> by default, and leave no axis
after a full reduction.

As for any operator, give the arrays first, then parameters in order, and then C<< name => value >> pairs. A function of
two operands also takes a number on either side, and a whole number counts as an integer.

=over

=item functions

Returns the names of all these methods.

=item help($name)

Describes one, with its inputs and parameters.

=back

=cut

package AI::MXAutograd::NDArray::Invoke;

use v5.24;
use warnings;
use experimental 'signatures';

# Runs operators on arrays: the methods, and the code behind Perl's operators.
# The subs without signatures are the hot paths, which read @_ in place and make one narrow call.

use Exporter     qw(import);
use Scalar::Util qw(looks_like_number);

use AI::MXAutograd::Arithmetic qw(EXACT_IN_A_DOUBLE binary_operators is_integer number unary_operators);
use AI::MXAutograd::Handle     qw(NDARRAY adopt adopt_list handles_of is_a list_of returned);
use AI::MXAutograd::Native     qw(:all);
use AI::MXAutograd::Operator;

no overloading;

our @EXPORT_OK = qw(invoke method_for overloads with_number);

use constant PREPARED      => 'AI::MXAutograd::NDArray::Invoke::Prepared';
use constant NARROW_INPUTS => 3;

# For all operators together. A schedule of learning rates would otherwise grow the cache without end.
use constant MOST_CACHED_CALLS => 1000;

# Operators with their parameters parsed, by the name and the arguments that they were made from.
my %prepared;

sub CLONE ($class) {
    %prepared = ();
    return;
}

package AI::MXAutograd::NDArray::Invoke::Prepared {
    use parent -norequire, 'AI::MXAutograd::Handle';
    sub _free ($self) { return AI::MXAutograd::Native::MXAGFreePreparedOp($self->$*) }
}

# Returns the prepared operator with its number of outputs, then the inputs' handles, then the arrays to write to.
sub _prepare ($name, @arguments) {
    my $op = AI::MXAutograd::Operator->named($name);
    my ($inputs, $named) = $op->parse(@arguments);
    my $handles = handles_of(NDARRAY, "$name: input", grep { defined } $inputs->@*);
    my @out     = list_of(delete $named->{out} // []);
    handles_of(NDARRAY, "$name: out", @out);
    my $owner = adopt(PREPARED, \&MXAGPrepareOp, $op->{handle}, $op->encode($named), \my $outputs);
    return {owner => $owner, handle => $owner->$*, outputs => $outputs}, $handles, @out;
}

sub _run ($call, $inputs, @out) {
    my ($count, $outputs, $given) = (scalar @out, undef, pack 'Q*', map { $_->$* } @out);
    $outputs = unpack 'Q', pack 'P', $given if @out;
    check(MXAGCallMany($call->{handle}, scalar $inputs->@*, $inputs, \$count, \$outputs));
    return returned(@out ? @out : adopt_list(NDARRAY, $outputs, $count));
}

sub _remember ($key, @arguments) {
    %prepared = () if keys %prepared >= MOST_CACHED_CALLS;
    return $prepared{$key} = (_prepare(@arguments))[0];
}

## no critic (RequireArgUnpacking)

# The usual call has arrays, then plain parameters or flat lists, and perhaps `out`. Its parameters are parsed once.
# A number's text does not identify it, so the key has the bits of every word too.
sub invoke {
    no warnings 'numeric';    ## no critic (ProhibitNoWarnings)
    my ($first, $end, $out) = (1, $#_);
    $first++ while ref $_[$first] eq NDARRAY;
    ($end, $out) = ($end - 2, $_[-1]) if ref $_[-1] eq NDARRAY && $first < $end && ($_[-2] // q{}) eq 'out';
    my @words = @_[$first .. $end];
    if (grep { ref || !defined } @words) {
        @words = map { ref eq 'ARRAY' ? ("\0", scalar $_->@*, $_->@*) : $_ } @words;
        return _run(_prepare(@_)) if grep { ref || !defined } @words;
    }

    my $key  = join "\0", pack('N/d', @words), $_[0], @words;
    my $call = $prepared{$key} // _remember($key, @_[0, $first .. $end]);
    return _run($call, [map { $_->$* } @_[1 .. $first - 1]], $out // ())
      if $call->{outputs} != 1 || $first > NARROW_INPUTS + 1;
    my $result = MXAGCall(
        $call->{handle},
        $first > 1 ? ${$_[1]} : undef,
        $first > 2 ? ${$_[2]} : undef,
        $first > 3 ? ${$_[3]} : undef,
        $out && ${$out}
    ) // raise();
    $out //= bless \$result, NDARRAY;
    relay_warning() if $WARNINGS_KEPT ne $WARNINGS_SEEN;
    return $out;
}

sub method_for ($name) {
    my ($handle, $narrow_inputs);
    return sub {
        shift if !ref $_[0];
        ($handle, $narrow_inputs) = AI::MXAutograd::Operator->named($name)->@{qw(handle narrow_inputs)} if !$handle;
        return invoke($name, @_)
          if @_ != $narrow_inputs || @_ > 2 || ref $_[0] ne NDARRAY || ref $_[-1] ne NDARRAY;
        my $result = (@_ == 1 ? MXAGUnary($handle, ${$_[0]}) : MXAGBinary($handle, ${$_[0]}, ${$_[1]})) // raise();
        return $WARNINGS_KEPT eq $WARNINGS_SEEN ? bless \$result, NDARRAY : _warned_of($result);
    };
}

sub _unary ($name) {
    my $handle = AI::MXAutograd::Operator->named($name)->{handle};
    return sub {
        my $result = MXAGUnary($handle, ${$_[0]}) // raise();
        return $WARNINGS_KEPT eq $WARNINGS_SEEN ? bless \$result, NDARRAY : _warned_of($result);
    };
}

sub _binary ($symbol, @names) {
    my ($of_arrays, $number_second, $number_first) = map { AI::MXAutograd::Operator->named($_)->{handle} } @names;
    return sub {
        my $result =
            ref $_[1] eq NDARRAY ? MXAGBinary($of_arrays, ${$_[0]}, ${$_[1]})
          : ref $_[1]            ? return _with_array($names[0], @_[0 .. 2])
          : looks_like_number($_[1])
          && abs $_[1] < EXACT_IN_A_DOUBLE ? MXAGScalar($_[2] ? $number_first : $number_second, ${$_[0]}, $_[1])
          : return with_number($names[$_[2] ? 2 : 1], $_[0], number($symbol, $_[1]));
        raise() if !$result;
        return $WARNINGS_KEPT eq $WARNINGS_SEEN ? bless \$result, NDARRAY : _warned_of($result);
    };
}

## use critic

# The handle gets its owner first, since a handler of warnings may die.
sub _warned_of ($handle) {
    my $array = bless \$handle, NDARRAY;
    relay_warning();
    return $array;
}

# Runs one of the _scalar operators. An integer is passed as one, so all of its 64 bits count.
sub with_number ($name, $array, $number) {
    my $function = is_integer($number) ? \&MXAGIntegerScalar : \&MXAGScalar;
    my $result   = $function->(AI::MXAutograd::Operator->named($name)->{handle}, $array->$*, $number) // raise();
    return $WARNINGS_KEPT eq $WARNINGS_SEEN ? bless \$result, NDARRAY : _warned_of($result);
}

# Lists and PDL ndarrays take the dtype of the array that they meet.
sub _operand ($array, $other) { return is_a(NDARRAY, $other) ? $other : NDARRAY->array($other, dtype => $array->dtype) }

sub _with_array ($name, $array, $other, $swapped) {
    my @operands = ($array, _operand($array, $other));
    return scalar invoke($name, $swapped ? reverse @operands : @operands);
}

# A graph needs both the old value and the new, so while recording the variable gets a new array.
sub _assigning ($symbol, $of_arrays, $with_number, @) {
    return sub ($array, $other, @) {
        my @out = AI::MXAutograd::AutoGrad->is_recording ? () : (out => $array);
        return scalar invoke($of_arrays, $array, _operand($array, $other), @out) if ref $other;
        return scalar invoke($with_number, $array, scalar => number("$symbol=", $other), @out);
    };
}

sub overloads () {
    my %binary = binary_operators();
    my %unary  = unary_operators();
    return (
        (map { $_ => _unary($unary{$_}) } keys %unary),
        (map { $_ => _binary($_, $binary{$_}->@*) } keys %binary),
        (map { ("$_=" => _assigning($_, $binary{$_}->@*)) } qw(+ - * / % **)),
        x => sub ($array, $other, $swapped) { _with_array('dot', $array, $other, $swapped) },
    );
}

1;

package AI::MXAutograd::Arithmetic;

use v5.24;
use warnings;
use experimental 'signatures';

# Which of the library's operators stand behind Perl's, for arrays and Symbols alike.

use Carp         qw(croak);
use Exporter     qw(import);
use Scalar::Util qw(looks_like_number);

use AI::MXAutograd::Handle qw(describe);

our @EXPORT_OK = qw(EXACT_IN_A_DOUBLE LARGEST_INT64 binary_operators is_integer number number_text unary_operators);

# A double holds every integer below this.
use constant EXACT_IN_A_DOUBLE => 9_007_199_254_740_992;
use constant LARGEST_INT64     => 9_223_372_036_854_775_807;

# For two arrays, for a number on the right, and for a number on the left.
sub binary_operators () {
    return (
        '+'   => [qw(broadcast_add _plus_scalar _plus_scalar)],
        '-'   => [qw(broadcast_sub _minus_scalar _rminus_scalar)],
        '*'   => [qw(broadcast_mul _mul_scalar _mul_scalar)],
        '/'   => [qw(broadcast_div _div_scalar _rdiv_scalar)],
        '%'   => [qw(broadcast_mod _mod_scalar _rmod_scalar)],
        '**'  => [qw(broadcast_power _power_scalar _rpower_scalar)],
        '=='  => [qw(broadcast_equal _equal_scalar _equal_scalar)],
        '!='  => [qw(broadcast_not_equal _not_equal_scalar _not_equal_scalar)],
        '<'   => [qw(broadcast_lesser _lesser_scalar _greater_scalar)],
        '<='  => [qw(broadcast_lesser_equal _lesser_equal_scalar _greater_equal_scalar)],
        '>'   => [qw(broadcast_greater _greater_scalar _lesser_scalar)],
        '>='  => [qw(broadcast_greater_equal _greater_equal_scalar _lesser_equal_scalar)],
        atan2 => [qw(_numpy_arctan2 _numpy_arctan2_scalar _numpy_rarctan2_scalar)],
    );
}

sub unary_operators () {
    return neg => 'negative',
      map { $_ => $_ } qw(abs cos exp log sin sqrt);
}

# Whether an int64 holds it. Perl's integers go on to 2**64, and 4.35 * 100 prints as 435 although it is less.
sub is_integer ($value) {
    return ($value // q{}) =~ /\A-?[0-9]{1,19}\z/ && $value == int $value && abs $value <= LARGEST_INT64;
}

# Perl prints 15 digits, which do not identify every double, and prints -0.0 as 0.
sub number_text ($value) {
    my ($printed, $precise) = ("$value", sprintf '%.17g', $value);
    return $printed == $value && $precise ne '-0' ? $printed : $precise;
}

sub number ($name, $value) {
    return !ref $value && looks_like_number $value ? $value : croak "$name: expected a number, got " . describe($value);
}

1;

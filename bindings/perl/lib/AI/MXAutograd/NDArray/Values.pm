package AI::MXAutograd::NDArray::Values;

use v5.24;
use warnings;
use experimental 'signatures';

# Element types, and the way between an array's bytes and Perl's lists or PDL's ndarrays.

use Carp         qw(croak);
use Exporter     qw(import);
use List::Util   qw(product);
use Scalar::Util qw(looks_like_number);

use AI::MXAutograd::Handle qw(describe);

our @EXPORT_OK = qw(dtype_code dtype_name flattened from_pdl nested pack_format sizes to_pdl);

use constant MAX_DIMENSIONS => 12;

# In the order of the library's codes. Neither pack nor PDL has float16.
my @DTYPES = qw(float32 float64 float16 uint8 int32 int8 int64 bool);
my %CODE   = map { $DTYPES[$_] => $_ } keys @DTYPES;
my %FORMAT = (float32 => 'f', float64 => 'd', uint8 => 'C', int32 => 'l', int8 => 'c', int64 => 'q', bool => 'C');
my %DTYPE_OF_PDL =
  (float => 'float32', double => 'float64', byte => 'uint8', long => 'int32', sbyte => 'int8', longlong => 'int64');
my %PDL_TYPE = (reverse(%DTYPE_OF_PDL), bool => 'byte');

# PDL's other real types, and the nearest that the library has.
my %WIDER = (short => 'long', ushort => 'long', ulong => 'longlong', indx => 'longlong');

sub dtype_name ($code) { return $code < 0 ? 'undefined' : $DTYPES[$code] }

sub dtype_code ($name) { return $CODE{$name // q{}} // croak "dtype: expected one of @DTYPES, got " . describe($name) }

sub pack_format ($dtype) { return $FORMAT{$dtype} }

# Each counts as the whole number that it prints as: 4.35 * 100 is 435, where C would cut it to 434.
sub sizes ($name, @values) {
    croak "$name: expected a whole number, got " . describe($_)
      for grep { ref || ($_ // q{}) !~ /\A-?[0-9]{1,18}\z/ } @values;
    return map { int "$_" } @values;
}

# The shape of nested lists, and their numbers in row-major order.
sub flattened ($lists) {
    my @level = ref $lists ? $lists : [$lists];
    my @shape;
    while (ref $level[0] eq 'ARRAY') {
        push @shape, my $size = $level[0]->@*;
        croak 'array: expected lists nested at most ' . MAX_DIMENSIONS . ' deep' if @shape > MAX_DIMENSIONS;
        for my $list (grep { ref ne 'ARRAY' || $_->@* != $size } @level) {
            croak "array: expected a list of $size items, got " . (ref $list eq 'ARRAY' ? $list->@* : describe($list));
        }
        @level = map { $_->@* } @level;
    }
    croak 'array: expected a number, got ' . describe($_) for grep { ref || !looks_like_number $_ } @level;
    return \@shape, \@level;
}

sub nested ($shape, @items) {
    for my $axis (reverse 1 .. $shape->$#*) {
        @items = map { [splice @items, 0, $shape->[$axis]] } 1 .. product $shape->@[0 .. $axis - 1];
    }
    return \@items;
}

# The shape, dtype and bytes of a PDL ndarray, whose first dimension is the one that varies fastest.
sub from_pdl ($pdl) {
    my $type  = $pdl->type->ioname;
    my $dtype = $DTYPE_OF_PDL{$WIDER{$type} // $type} // croak "array: PDL's type $type has no equivalent";
    croak 'array: expected a PDL without bad values' if $pdl->badflag && $pdl->nbad;
    my $copy = $pdl->convert(PDL::Type->new($PDL_TYPE{$dtype}))->copy;
    return [$pdl->ndims ? reverse $pdl->dims : 1], $dtype, $pdl->nelem ? $copy->get_dataref->$* : q{};
}

sub to_pdl ($shape, $dtype, $bytes) {
    eval { require PDL::Lite } or croak "aspdl needs PDL, which did not load: $@";
    my $pdl = PDL->new_from_specification(PDL::Type->new($PDL_TYPE{$dtype}), reverse $shape->@*);
    return $pdl if !length $bytes;
    $pdl->get_dataref->$* = $bytes;
    $pdl->upd_data;
    return $pdl;
}

1;

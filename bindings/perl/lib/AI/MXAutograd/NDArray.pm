package AI::MXAutograd::NDArray;

use v5.24;
use warnings;
use experimental 'signatures';

use parent 'AI::MXAutograd::Handle';

use Carp                  qw(carp croak);
use FFI::Platypus::Buffer qw(grow scalar_to_pointer);
use List::Util            ();
use Scalar::Util          qw(looks_like_number);

use AI::MXAutograd::Arithmetic qw(LARGEST_INT64);
use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Handle qw(adopt adopt_list handles_of is_a list_of);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::NDArray::Index;
use AI::MXAutograd::NDArray::Invoke qw(invoke method_for overloads);
use AI::MXAutograd::NDArray::Ranges qw(check_not_ranges);
use AI::MXAutograd::NDArray::Values qw(dtype_code dtype_name flattened from_pdl nested pack_format sizes to_pdl);

use overload overloads(),
  q{""}    => sub ($self, @) { $self->to_string },
  '0+'     => \&_as_number,
  'int'    => sub ($self, @) { int $self->asscalar },
  '<=>'    => \&_order,
  'bool'   => sub ($self, @) { $self->asscalar != 0 },
  '.='     => sub ($self, $values, @) { $self->assign($values) },
  q{=}     => sub ($self, @) { $self },
  fallback => 1;

no overloading '${}';

use constant {INDEX => 'AI::MXAutograd::NDArray::Index', PLAIN_TEXT => 0};

# Every operator's result comes through here, so the common case is one call.
sub DESTROY {    ## no critic (RequireArgUnpacking, ProhibitPackageVars)
    return %AI::MXAutograd::Handle::FUNCTIONS_IN_USE ? $_[0]->SUPER::DESTROY : MXNDArrayFree(${$_[0]});
}

sub _free ($self) { return MXNDArrayFree($self->$*) }

# Making arrays

sub array ($class, $values, %options) {
    my $dtype = checked_options('array', \%options, dtype => undef)->{dtype};
    return $values->astype($dtype // $values->dtype) if is_a(__PACKAGE__, $values);
    if (is_a('PDL', $values)) {
        my ($shape, $own_dtype, $bytes) = from_pdl($values);
        my $array = $class->from_bytes($bytes, $shape, dtype => $own_dtype);
        return defined $dtype ? $array->astype($dtype) : $array;
    }
    $dtype = dtype_name(dtype_code($dtype // 'float32'));
    my ($shape, $numbers) = flattened($values);

    # The library does the narrowing. int64 alone does not fit in a double.
    my $carrier = $dtype eq 'int64' ? $dtype : 'float64';
    croak "array: expected a number that int64 can hold, got $_"
      for $carrier eq 'int64' ? grep { $_ > LARGEST_INT64 || $_ < -1 - LARGEST_INT64 } $numbers->@* : ();
    my $array = $class->from_bytes(pack(pack_format($carrier) . q{*}, $numbers->@*), $shape, dtype => $carrier);
    return $carrier eq $dtype ? $array : $array->astype($dtype);
}

sub from_bytes ($class, $bytes, $shape, %options) {
    my $dtype = checked_options('from_bytes', \%options, dtype => 'float32')->{dtype};
    my @shape = sizes(shape => list_of($shape));
    my $self  = adopt(__PACKAGE__, \&MXNDArrayCreateEx64, \@shape, scalar @shape, CPU, 0, 0, dtype_code($dtype));
    utf8::downgrade($bytes, 1) or croak 'from_bytes: expected bytes, got wide characters';
    croak 'from_bytes: expected ' . $self->nbytes . ' bytes, got ' . length $bytes if length $bytes != $self->nbytes;
    check(MXNDArraySyncCopyFromCPU($self->$*, $bytes, $self->size));
    return $self;
}

sub zeros ($class, $shape, @options) { return invoke('_zeros', shape => $shape, @options) }

sub ones ($class, $shape, @options) { return invoke('_ones', shape => $shape, @options) }

sub full ($class, $shape, $value, @options) { return invoke('_full', shape => $shape, value => $value, @options) }

sub arange ($class, @arguments) { return invoke('_arange', @arguments) }

# Reading them

sub shape ($self) {
    check(MXNDArrayGetShapeEx64($self->$*, \my $rank, \my $sizes));
    return [unpack 'q*', peek($sizes, $rank * INT64_BYTES)];
}

sub ndim ($self) { return scalar $self->shape->@* }

sub size ($self) { return List::Util::product($self->shape->@*) }

sub dtype ($self) {
    check(MXNDArrayGetDType($self->$*, \my $code));
    return dtype_name($code);
}

sub stype ($self) {
    check(MXNDArrayGetStorageType($self->$*, \my $code));
    return +(qw(default row_sparse csr undefined))[$code];
}

sub nbytes ($self) { return $self->size * length pack pack_format($self->dtype) // 'S', 0 }

sub to_bytes ($self) {
    my $length = $self->nbytes or return q{};
    grow(my $bytes, $length);
    check(MXNDArraySyncCopyToCPU($self->$*, scalar_to_pointer($bytes), $self->size));
    return $bytes;
}

# A dtype that Perl can unpack, and the elements in it.
sub _readable ($self) {
    my $dtype = $self->dtype;
    return pack_format($dtype) ? ($dtype, $self->to_bytes) : $self->detach->astype('float32')->_readable;
}

sub list ($self) {
    my ($dtype, $bytes) = $self->_readable;
    my @elements = unpack pack_format($dtype) . q{*}, $bytes;
    return @elements;
}

sub tolist ($self) { return $self->ndim ? nested($self->shape, $self->list) : $self->asscalar }

sub asscalar ($self) {
    croak 'expected an array of one element, got the shape (' . join(', ', $self->shape->@*) . ')' if $self->size != 1;
    return +($self->list)[0];
}

sub _warn_if_recorded ($self, $what, $way_out) {
    return if !AI::MXAutograd::AutoGrad->is_recording;
    check(MXAGIsInGraph($self->$*, \my $is_in_graph));
    carp "$what, so no gradient will flow back through it; $way_out" if $is_in_graph;
    return;
}

# Perl asks for this wherever it needs a plain number, as for POSIX::tanh($x).
sub _as_number ($self, @) {
    my $number = $self->asscalar;
    $self->_warn_if_recorded('a recorded array is used as a plain number',
        'use its methods, or asscalar if that is meant');
    return $number;
}

sub _order ($self, $other, $swapped) {
    return ($swapped ? -1 : 1) * ($self->asscalar <=> (is_a(__PACKAGE__, $other) ? $other->asscalar : $other));
}

sub aspdl ($self) { return to_pdl($self->shape, $self->_readable) }

sub to_string ($self) {
    my ($shape, $stype) = ($self->shape, $self->stype);
    return '<not made yet>' if $stype eq 'undefined';
    my $layout = ($shape->@* ? join('x', $shape->@*) : 'scalar') . q{ } . $self->dtype;
    return "<$layout $stype>" if $stype ne 'default';
    check(MXAGNDArrayToText($self->$*, PLAIN_TEXT, \my $text));
    return text_at($text) . " <$layout>";
}

# Views and copies

sub reshape ($self, @shape) {
    return invoke('Reshape', ref $self ? $self : (), @shape) if !ref $self || grep { ($_ // q{}) eq 'shape' } @shape;
    my @sizes = sizes(shape => map { list_of($_) } @shape);
    my $view  = adopt(__PACKAGE__, \&MXNDArrayReshape64, $self->$*, scalar @sizes, \@sizes, 0);
    croak 'reshape: expected a shape with ' . $self->size . " elements, got (@sizes)" if $view->size != $self->size;
    return $view;
}

sub _from_start ($self, @indices) {
    return map { $_ < 0 ? $_ + $self->shape->[0] : $_ } sizes(index => @indices);
}

# Integers alone give a view, even of one element.
sub _view_at ($self, @indices) {
    $self = adopt(__PACKAGE__, \&MXNDArrayAt64, $self->$*, $self->_from_start($_)) for @indices;
    return $self;
}

# These two are lvalues. They have no signatures, whose place beside an attribute varies with Perl.
## no critic (ProhibitTies)
sub at : lvalue {
    my ($self, @key) = @_;
    my $index = INDEX->new($self, @key);
    tie my $place, INDEX, $index,
      (grep { ref || !looks_like_number $_ } @key) ? $index->selection : $self->_view_at(@key);
    return $place;
}

sub rows : lvalue {
    my ($self,  @bounds) = @_;
    my ($begin, $end)    = $self->_from_start($bounds[0], $bounds[1] // $self->shape->[0]);
    my $view = adopt(__PACKAGE__, \&MXNDArraySlice64, $self->$*, $begin, $end);
    tie my $place, INDEX, INDEX->new($self, "$begin:$end"), $view;
    return $place;
}
## use critic

sub slice ($self, @arguments) {
    return invoke('slice', @arguments) if !ref $self;
    check_not_ranges($self, @arguments);
    return invoke('slice', $self, @arguments);
}

sub with_at ($self, $key, $values) { return INDEX->new($self, list_of($key))->assigned_copy($values) }

sub detach ($self) { return adopt(__PACKAGE__, \&MXNDArrayDetach, $self->$*) }

sub copy ($self) { return scalar invoke('_copyto', $self) }

sub astype ($self, $dtype) {
    return $dtype eq $self->dtype ? $self->copy : scalar invoke('Cast', $self, dtype => $dtype);
}

sub tostype ($self, $stype) { return scalar invoke('cast_storage', $self, stype => $stype) }

sub assign ($self, $values) {
    INDEX->new($self)->assign($values);
    return $self;
}

# Gradients

sub attach_grad ($self, $request = 'write') {
    AI::MXAutograd::AutoGrad->mark_variables($self, $self->detach->zeros_like, $request);
    return $self;
}

sub grad ($self) { return adopt(__PACKAGE__, \&MXNDArrayGetGrad, $self->$*) }

sub backward ($self, %options) {
    my $out_grad = delete $options{out_grad};
    return AI::MXAutograd::AutoGrad->backward($self, $out_grad, delete $options{retain_graph}, %options);
}

# Files

sub save ($class, $path, $arrays) {
    my $names   = ref $arrays eq 'HASH' ? [sort keys $arrays->%*] : undef;
    my $handles = handles_of(__PACKAGE__, 'save', $names ? $arrays->@{$names->@*} : list_of($arrays));
    return check(
        MXNDArraySave(c_path($path), scalar $handles->@*, $handles, $names && [map { c_text($_) } $names->@*]));
}

sub load ($class, $path) {
    check(MXNDArrayLoad(c_path($path), \my $count, \my $handles, \my $name_count, \my $names));
    my @arrays = adopt_list(__PACKAGE__, $handles, $count);
    return $name_count ? {map { $_ => shift @arrays } texts_at($names, $name_count)} : \@arrays;
}

sub STORABLE_freeze ($self, $cloning) {
    $self->_warn_if_recorded('dclone copies the values of a recorded array alone', 'use copy, or detach it first')
      if $cloning;
    check(MXNDArraySaveRawBytes($self->$*, \my $length, \my $bytes));
    return peek($bytes, $length);
}

sub STORABLE_thaw ($self, $cloning, $bytes) {
    check(MXNDArrayLoadFromRawBytes($bytes, length $bytes, \my $handle));
    $self->$* = $handle;
    return;
}

AI::MXAutograd::Operator->install(__PACKAGE__, \&method_for);

1;

__END__

=head1 NAME

AI::MXAutograd::NDArray - arrays of numbers that can be differentiated

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd);

    my $x = nd->array([[1, 2], [3, 4]]);
    say $x x $x + 1;                          # [[ 8 11]
                                              #  [16 23]] <2x2 float32>
    say $x->sum(axis => 0);                   # [4 6] <2 float32>
    say $x->clip(2, 3)->tolist->[1][1];       # 3

    my ($left, $right) = $x->split(num_outputs => 2, axis => 1);
    say nd->concat($right, $left, dim => 0)->reshape(-1);    # [2 4 1 3] <4 float32>

    $x->at(0) .= 0;
    $x->at(':', -1) += 10;
    say join ' ', $x->list;                   # 0 10 3 14

=head1 DESCRIPTION

An array is row-major, and dense unless C<tostype> or a file made it sparse. Its dtype is C<float32> (the default),
C<float64>, C<float16>, C<uint8>, C<int8>, C<int32>, C<int64> or C<bool>, and arrays of different dtypes do not mix.
Assigning an array to a second variable shares it, as with any object.

=head2 Making arrays

=over

=item array($values, dtype => $dtype)

Copies nested lists, a number, another array or a PDL ndarray. The last two keep their type, and PDL's dimensions are
reversed, so that both print alike.

=item from_bytes($bytes, $shape, dtype => $dtype)

Makes an array from packed elements, such as C<pack> or a file gives. They must be in the machine's byte order.

=item zeros($shape), ones($shape), full($shape, $value), arange($start, $stop, $step)

Make an array of zeros, of ones, of one value or of evenly spaced numbers. Each also takes a C<dtype>. For random
arrays, use operators such as C<random_normal> and C<random_uniform>.

=item save($path, $arrays), load($path)

Write and read a reference to a hash or a list of arrays. The format is MXNet's F<.params>, or safetensors if the path
ends in F<.safetensors>. L<Storable> works on arrays too.

=back

=head2 Reading arrays

=over

=item shape, ndim, size, dtype, stype, nbytes

C<shape> is a reference to a list. C<stype> is C<default>, C<row_sparse> or C<csr>. C<nbytes> counts every element.

=item tolist, list, asscalar

Copy the elements into Perl. C<tolist> gives nested lists, C<list> gives one flat list, and C<asscalar> gives the only
element.

=item to_bytes, to_string, aspdl

Copy the elements as packed bytes, as text, or as a PDL ndarray with reversed dimensions. Only C<aspdl> needs PDL.

=back

=head2 Views and copies

=over

=item rows($begin, $end), reshape(@shape), detach

Return I<views>, which share their elements with the array. In C<rows>, a negative index counts from the end, and
C<$end> is excluded. No gradient flows back through C<detach>.

=item copy, astype($dtype), tostype($stype)

Return new arrays. A sparse one has no views, and prints without its elements. Methods such as C<tolist> fill in its
zeros.

=item assign($values)

Overwrites the elements with anything that C<array> takes, broadcast to the shape. C<.=> does the same.

=back

=head2 Indexing

=over

=item at(@key)

Selects as NumPy's C<x[key]> does. Each item of the key is one of these:

    2, -1                 one position, without its axis
    '1:3', ':', '::-1'    start:stop:step, where the stop is excluded
    '*'                   a new axis of size 1
    '...'                 all the axes that the other items leave
    [2, 0], $array        positions; several of these broadcast together
    $mask                 an array of dtype bool, over as many axes as it has

Whole rows, and what integers alone select, are views. Any other selection is a copy. One element has the shape C<[1]>.

C<at> and C<rows> can be assigned to with C<=>, C<.=>, C<+=> and the like. That changes the array itself, whether the
selection is a view or not. While recording, the array must not yet be part of the recorded graph. Gradients then flow
from it to the value that you assigned.

=item with_at(\@key, $values)

Returns a new array, with what this one would hold after that assignment. Gradients flow to both, so this is the way to
change part of a recorded array.

=item slice(begin => \@starts, end => \@stops, step => \@steps)

Runs the library's operator, which excludes the stops. AI::MXNet's C<slice> instead takes one inclusive range for each
axis. A call that could be read both ways, such as C<< $matrix->slice([0, 1], [1, 2]) >>, runs the operator and warns.
One that only AI::MXNet takes dies. Both messages give the call of C<at> that selects what AI::MXNet would.

=back

=head2 Gradients

=over

=item attach_grad($request = 'write'), grad

C<attach_grad> gives the array a buffer for its gradient, and returns the array. C<grad> returns that buffer, or undef
if there is none.

=item backward(out_grad => $array, retain_graph => 0, create_graph => 0, train_mode => 1)

See L<AI::MXAutograd::AutoGrad>.

=back

=head2 The library's operators

Each is a method: C<< $x->dot($y) >> is C<< nd->dot($x, $y) >>. Arrays come first, then any parameters that are numbers
or lists in the operator's order, then C<< name => value >> pairs, which may be in a hash reference. C<out> names an
array, or a list of them, to write to. Several results come as a list, or as a reference to it in scalar context.
C<< AI::MXAutograd->help($name) >> describes an operator.

=head2 Perl's operators

C<+ - * / % **> and the numeric comparisons work element by element and broadcast, with an array, a number or nested
lists. So do C<abs>, C<sqrt>, C<exp>, C<log>, C<sin>, C<cos> and C<atan2>. C<x> is the matrix product. An array of one
element can be used as a number or a condition. No gradient flows through a plain number or through Storable's
C<dclone>, so while recording either one warns if the array is in the graph; C<asscalar> and C<detach> do not.

C<+=> and the other assignment operators change the elements in place. While recording they give the variable a new
array instead, so that C<$loss += $term> is differentiable.

=cut

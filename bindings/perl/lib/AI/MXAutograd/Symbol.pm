package AI::MXAutograd::Symbol;

use v5.24;
use warnings;
use experimental 'signatures';

use parent 'AI::MXAutograd::Handle';

use Carp       qw(croak);
use List::Util ();

use AI::MXAutograd::Arithmetic qw(binary_operators number unary_operators);
use AI::MXAutograd::Executor;
use AI::MXAutograd::Handle          qw(adopt describe handles_of list_of);
use AI::MXAutograd::Native          qw(:all);
use AI::MXAutograd::NDArray::Values qw(dtype_code dtype_name sizes);
use AI::MXAutograd::Operator;

use constant {ALL_INPUTS => 0, ARGUMENTS => 1, AUXILIARY_STATES => 2};

sub _binary ($symbol, $of_symbols, $number_second, $number_first) {
    return sub ($self, $other, $swapped) {
        return _apply($of_symbols,                               $self, rhs    => $other) if ref $other;
        return _apply($swapped ? $number_first : $number_second, $self, scalar => number($symbol, $other));
    };
}

sub _unary ($name) {
    return sub ($self, @) { _apply($name, $self) }
}

use overload(List::Util::pairmap { $a => _binary($a, $b->@*) } binary_operators()),
  (List::Util::pairmap { $a => _unary($b) } unary_operators()),
  x        => sub ($self, $other, @) { _apply('dot', $self, rhs => $other) },
  q{""}    => sub ($self, @) { '<Symbol ' . join(', ', $self->list_outputs) =~ s/\p{Cc}/?/gr . '>' },
  '0+'     => sub (@) { croak 'a Symbol has no value' },
  'bool'   => sub (@) { 1 },
  fallback => 1;

sub _free ($self) { return MXSymbolFree($self->$*) }

# Building

sub _apply ($operator, @arguments) {
    state %uses;
    my $op = AI::MXAutograd::Operator->named($operator);
    my ($inputs, $named) = $op->parse(@arguments);
    my $name = delete $named->{name} // lc($operator) . $uses{lc $operator}++;
    croak "$operator: expected at most " . $op->{inputs}->@* . ' inputs, got ' . $inputs->@*
      if !$op->{variadic} && $inputs->@* > $op->{inputs}->@*;
    my @given = grep { defined $inputs->[$_] } keys $inputs->@*;
    $named->{$op->{count_parameter}} //= @given if $op->{count_parameter};

    my $handles = handles_of(__PACKAGE__, "$operator: input", $inputs->@[@given]);
    my $self    = adopt(__PACKAGE__, \&MXSymbolCreateAtomicSymbol, $op->{handle}, $op->encode($named));
    my $keys    = $op->{variadic} ? undef : [$op->{inputs}->@[@given]];
    check(MXSymbolCompose($self->$*, c_text($name), scalar @given, $keys, $handles));
    return $self;
}

sub var ($class, $name, %options) {
    my ($shape, $dtype) = checked_options('var', \%options, shape => undef, dtype => undef)->@{qw(shape dtype)};
    my $self = adopt(__PACKAGE__, \&MXSymbolCreateVariable, c_text($name));
    $self->set_attr(__shape__ => [sizes(shape => list_of($shape))]) if defined $shape;
    $self->set_attr(__dtype__ => dtype_code($dtype))                if defined $dtype;
    return $self;
}

sub group ($class, @symbols) {
    my $handles = handles_of(__PACKAGE__, 'group', map { list_of($_) } @symbols);
    return adopt(__PACKAGE__, \&MXSymbolCreateGroup, scalar $handles->@*, $handles);
}

sub output ($self, $which) {
    my @names = $self->list_outputs;
    my $index = List::Util::first { $which eq $_ || $which eq $names[$_] } keys @names;
    croak "output: expected an index or one of @names, got " . describe($which) if !defined $index;
    return adopt(__PACKAGE__, \&MXSymbolGetOutput, $self->$*, $index);
}

sub internals ($self) { return adopt(__PACKAGE__, \&MXSymbolGetInternals, $self->$*) }

# Names and attributes

sub _names ($function, @arguments) {
    check($function->(@arguments, \my $count, \my $names));
    return texts_at($names, $count);
}

sub list_inputs ($self) { return _names(\&NNSymbolListInputNames, $self->$*, ALL_INPUTS) }

sub list_arguments ($self) { return _names(\&NNSymbolListInputNames, $self->$*, ARGUMENTS) }

sub list_auxiliary_states ($self) { return _names(\&NNSymbolListInputNames, $self->$*, AUXILIARY_STATES) }

sub list_outputs ($self) { return _names(\&MXSymbolListOutputs, $self->$*) }

sub _text_if_any ($function, @arguments) {
    check($function->(@arguments, \my $text, \my $found));
    return $found ? text_at($text) : undef;
}

sub name ($self) { return _text_if_any(\&MXSymbolGetName, $self->$*) }

sub attr ($self, $key) { return _text_if_any(\&MXSymbolGetAttr, $self->$*, c_text($key)) }

sub set_attr ($self, $key, $value) {
    check(MXSymbolSetAttr($self->$*, c_text($key), AI::MXAutograd::Operator::text($key, $value)));
    return $self;
}

# Inference

sub _input_keys ($self, $caller, @names) {
    checked_options($caller, {map { $_ => 1 } @names}, map { $_ => 1 } $self->list_inputs);
    return scalar @names, [map { c_text($_) } @names];
}

sub _shapes_at ($count, $ranks, $sizes) {
    my @ranks = unpack 'i*', peek($ranks, $count * INT_BYTES);
    return [map { [unpack 'q*', peek($_, INT64_BYTES * shift @ranks)] } pointers_at($sizes, $count)];
}

sub infer_shape ($self, %known) {
    my @names = sort keys %known;
    my @sizes;
    my @offsets = (0, map { push @sizes, sizes($_ => list_of($known{$_})) } @names);
    my @results = map { [(undef) x 3] } 1 .. 3;
    my @keys    = $self->_input_keys('infer_shape', @names);
    check(MXSymbolInferShapeEx64($self->$*, @keys, \@offsets, \@sizes, (map { \($_->@*) } @results), \my $complete));
    return $complete ? map { _shapes_at($_->@*) } @results : ();
}

sub _dtypes_at ($count, $codes) {
    return [map { dtype_name($_) } unpack 'i*', peek($codes, $count * INT_BYTES)];
}

sub infer_type ($self, %known) {
    my @names   = sort keys %known;
    my @codes   = map { dtype_code($_) } @known{@names};
    my @results = map { [undef, undef] } 1 .. 3;
    my @keys    = $self->_input_keys('infer_type', @names);
    check(MXSymbolInferType($self->$*, @keys, \@codes, (map { \($_->@*) } @results), \my $complete));
    return $complete ? map { _dtypes_at($_->@*) } @results : ();
}

# Running

sub bind ($self, %options) { return AI::MXAutograd::Executor->new($self, %options) }    ## no critic (ProhibitBuiltinHomonyms)

sub simple_bind ($self, %options) { return AI::MXAutograd::Executor->for_shapes($self, %options) }

# Files

sub save ($self, $path) { return check(MXSymbolSaveToFile($self->$*, c_path($path))) }

sub load ($class, $path) { return adopt(__PACKAGE__, \&MXSymbolCreateFromFile, c_path($path)) }

sub to_json ($self) {
    check(MXSymbolSaveToJSON($self->$*, \my $json));
    return text_at($json);
}

sub from_json ($class, $json) { return adopt(__PACKAGE__, \&MXSymbolCreateFromJSON, c_text($json)) }

AI::MXAutograd::Operator->install(
    __PACKAGE__,
    sub ($name) {
        return sub ($self, @arguments) { _apply($name, ref $self ? $self : (), @arguments) };
    }
);

1;

__END__

=head1 NAME

AI::MXAutograd::Symbol - a named graph of operators

=head1 SYNOPSIS

    use AI::MXAutograd qw(sym);

    my $net = sym->var('data')->FullyConnected(num_hidden => 10, name => 'fc')->relu * 2;
    say join ' ', $net->list_arguments;    # data fc_weight fc_bias

    my ($arguments, $outputs) = $net->infer_shape(data => [32, 64]);
    say "$arguments->[1]->@*";             # 10 64

=head1 DESCRIPTION

A Symbol describes a computation without running it. The library's operators are methods, and Perl's are overloaded, as
for L<AI::MXAutograd::NDArray>. An operator also takes a C<name>, and each input that is left out becomes a variable.
L<AI::MXAutograd::CachedOp> and L<AI::MXAutograd::Executor> run a Symbol.

=over

=item var($name, shape => $shape, dtype => $dtype), group(@symbols)

These are class methods. C<var> makes an input, and C<group> makes one Symbol with the outputs of several.

=item output($index_or_name), internals

C<output> returns one output. C<internals> returns a group of every value in the graph.

=item list_inputs, list_arguments, list_auxiliary_states, list_outputs

Return lists of names. The inputs are the arguments and the auxiliary states together.

=item name, attr($key), set_attr($key, $value)

Get the name, and get or set an attribute, of the node that gives the outputs.

=item infer_shape(%shapes), infer_type(%dtypes)

Take the shapes or dtypes that you know, by name, and work out the rest. They return three references to lists, for the
arguments, the outputs and the auxiliary states. If too little is known, they return an empty list.

=item bind(%options), simple_bind(%options)

Make an L<AI::MXAutograd::Executor>, as its C<new> and C<for_shapes> do.

=item save($path), load($path), to_json, from_json($json)

Write and read the graph in MXNet's JSON format. C<load> and C<from_json> are class methods.

=back

=cut

package AI::MXAutograd::Operator;

use v5.24;
use warnings;
use experimental 'signatures';

# An operator as the library's table describes it. The wrappers of arrays and of Symbols are both made from this.

use Carp         qw(croak);
use Scalar::Util qw(blessed looks_like_number);
use Sub::Util    qw(set_subname);
use Symbol       qw(qualify_to_ref);

use AI::MXAutograd::Arithmetic qw(number_text);
use AI::MXAutograd::Handle     qw(describe);
use AI::MXAutograd::Native     qw(:all);

sub names ($class) {
    check(MXAGListOpNames(\my $count, \my $names));
    return texts_at($names, $count);
}

sub named ($class, $name) {
    state %known;
    return $known{$name} //= $class->_look_up($name);
}

sub _look_up ($class, $name) {
    check(NNGetOpHandle(c_text($name), \my $handle));
    my ($canonical, $summary, $count, @columns, $count_parameter, $result);
    check(
        MXSymbolGetAtomicSymbolInfo(
            $handle, \$canonical, \$summary, \$count, \(@columns[0 .. 2]),
            \$count_parameter, \$result
        )
    );
    my $self      = $class->described($name, $handle, text_at($summary), $count, @columns);
    my $required  = grep { $self->{type}{$_} =~ /, required$/ } $self->{parameters}->@*;
    my $is_narrow = !$self->{variadic} && !$required && text_at($result) !~ /\[\]$/;
    $self->@{qw(count_parameter narrow_inputs)} =
      (text_at($count_parameter), $is_narrow ? scalar $self->{inputs}->@* : 0);
    return $self;
}

# A kind of data iterator has parameters as an operator does, and no inputs.
sub of_iterator ($class, $handle) {
    my ($name, $summary, $count, @columns);
    check(MXDataIterGetIterInfo($handle, \$name, \$summary, \$count, \(@columns[0 .. 2])));
    return $class->described(text_at($name), $handle, text_at($summary), $count, @columns);
}

# @columns are the addresses of the arguments' names, types and descriptions.
sub described ($class, $name, $handle, $summary, $count, @columns) {
    my ($names, $types, $docs) = map { [texts_at($_, $count)] } @columns;
    my (%type, %doc);
    @type{$names->@*} = $types->@*;
    @doc{$names->@*}  = $docs->@*;
    my @inputs   = grep { $type{$_} =~ /^NDArray/ } $names->@*;
    my $variadic = grep { $type{$_} =~ /\[\]$/ } @inputs;
    return bless {
        name            => $name,
        handle          => $handle,
        summary         => $summary,
        type            => \%type,
        doc             => \%doc,
        inputs          => \@inputs,
        position        => {$variadic ? () : map { $inputs[$_] => $_ } keys @inputs},
        parameters      => [grep { $type{$_} !~ /^NDArray/ } $names->@*],
        variadic        => $variadic,
        count_parameter => q{},
    }, $class;
}

# Gives $package a method for each operator that it lacks. $wrapper_for makes one from a name.
sub install ($class, $package, $wrapper_for) {
    for my $name (grep { !$package->can($_) } $class->names) {
        *{qualify_to_ref($name, $package)} = set_subname "${package}::$name", $wrapper_for->($name);
    }
    return;
}

sub help ($self) {
    my @arguments = ($self->{inputs}->@*, $self->{parameters}->@*);
    return join q{}, "$self->{name}(" . join(', ', @arguments) . ")\n\n$self->{summary}\n\n",
      map { "$_: $self->{type}{$_}\n" . (length $self->{doc}{$_} ? "    $self->{doc}{$_}\n" : q{}) } @arguments;
}

# Sorts a wrapper's arguments: inputs, then parameters that are numbers or lists, then named ones of either kind.
sub parse ($self, @arguments) {
    my (@inputs, %named);
    %named = (pop @arguments)->%* if ref $arguments[-1] eq 'HASH';
    push @inputs, shift @arguments while @arguments && (defined blessed $arguments[0] || !defined $arguments[0]);
    for my $name ($self->{parameters}->@*) {
        last if !@arguments || !(ref $arguments[0] eq 'ARRAY' || looks_like_number $arguments[0]);
        $named{$name} = shift @arguments if $name ne $self->{count_parameter};
    }
    croak "$self->{name}: expected inputs and then name => value pairs, got " . describe($arguments[0])
      if @arguments % 2 || ref $arguments[0];
    %named = (%named, @arguments);
    for my $name (grep { exists $self->{position}{$_} } keys %named) {
        my $position = $self->{position}{$name};
        croak "$self->{name}: $name was given twice" if defined $inputs[$position];
        $inputs[$position] = delete $named{$name};
    }
    return \@inputs, \%named;
}

# A value as the library reads it.
sub text ($name, $value) {
    return 'None'                                                                 if !defined $value;
    return '(' . join(',', map { text($name, $_) } $value->@*) . ')'              if ref $value eq 'ARRAY';
    croak "$name: expected a number, a string or a list, got " . describe($value) if ref $value;
    return c_text($value)                                                         if !looks_like_number $value;
    my $short = number_text($value);
    return $short !~ /e\+/ ? $short : sprintf '%.17g', $value;
}

# The count, keys and values that the library's calls take. Perl's false is the empty string.
sub encode ($self, $named) {
    my @keys   = sort keys $named->%*;
    my @values = map { text($_, $named->{$_}) } @keys;
    $values[$_] = '0' for grep { $values[$_] eq q{} && ($self->{type}{$keys[$_]} // q{}) =~ /^boolean/ } keys @keys;
    return scalar @keys, [map { c_text($_) } @keys], \@values;
}

1;

package AI::MXAutograd::Executor;

use v5.24;
use warnings;
use experimental 'signatures';

use AI::MXAutograd::AutoGrad;
use AI::MXAutograd::Handle qw(NDARRAY adopt adopt_list handle_of list_of returned);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::NDArray;
use AI::MXAutograd::NDArray::Values qw(dtype_code sizes);

use constant {HANDLE => 'AI::MXAutograd::Executor::Handle', STRICT => 1};

package AI::MXAutograd::Executor::Handle {
    use parent -norequire, 'AI::MXAutograd::Handle';
    sub _free ($self) { return AI::MXAutograd::Native::MXExecutorFree($self->$*) }
}

sub CLONE_SKIP (@) { return 1 }

# The count, names and values that the library takes, from a hash or a list. $convert gets a name and a value.
sub _table ($what, $given, $convert) {
    my $names = ref $given eq 'HASH' ? [grep { defined $given->{$_} } sort keys $given->%*] : undef;
    my @values =
      $names ? map { $convert->($_, $given->{$_}) } $names->@* : map { $convert->($what, $_) } list_of($given);
    return 0, undef, undef if !@values;
    return scalar @values, $names && [map { c_text($_) } $names->@*], \@values;
}

sub _arrays ($what, $given) {
    return _table($what, $given, sub ($name, $array) { defined $array ? handle_of(NDARRAY, $name, $array) : undef });
}

sub _requests ($grad_req) {
    my $word = sub ($name, $request) { c_text($request // 'null') };
    return ref $grad_req ? _table(grad_req => $grad_req, $word) : (0, undef, [$word->(grad_req => $grad_req)]);
}

# A new hash, from a hash or from a list in the order of @names.
sub _by_name ($given, @names) {
    my %arrays;
    @arrays{@names} = ref $given eq 'HASH' ? $given->@{@names} : list_of($given);
    delete @arrays{grep { !defined $arrays{$_} } @names};
    return \%arrays;
}

sub _bound ($class, $handle, $symbol, %arrays) {
    check(MXExecutorOutputs($handle->$*, \my $count, \my $outputs));
    return bless {
        handle  => $handle,
        outputs => [adopt_list(NDARRAY, $outputs, $count)],
        args    => _by_name($arrays{args},       $symbol->list_arguments),
        grads   => _by_name($arrays{args_grad},  $symbol->list_arguments),
        aux     => _by_name($arrays{aux_states}, $symbol->list_auxiliary_states),
    }, $class;
}

sub new ($class, $symbol, %options) {
    my $graph = handle_of('AI::MXAutograd::Symbol', 'bind', $symbol);
    %options =
      checked_options('bind', \%options, args => {}, args_grad => {}, grad_req => 'write', aux_states => {})->%*;
    if (ref $options{args} eq 'HASH') { handle_of(NDARRAY, $_, $options{args}{$_}) for $symbol->list_arguments }
    my @lists = (
        (map { _arrays($_ => $options{$_}) } qw(args args_grad)),
        _requests($options{grad_req}),
        _arrays(aux_states => $options{aux_states})
    );
    return $class->_bound(adopt(HANDLE, \&MXAGExecutorBind, $graph, CPU, 0, @lists, undef, STRICT), $symbol, %options);
}

sub for_shapes ($class, $symbol, %options) {
    my $graph = handle_of('AI::MXAutograd::Symbol', 'simple_bind', $symbol);
    %options = checked_options('simple_bind', \%options, shapes => {}, dtypes => {}, grad_req => 'write')->%*;
    my @sizes;
    my ($count, $names, $ends) =
      _table(shapes => $options{shapes}, sub ($name, $shape) { push @sizes, sizes($name => list_of($shape)) });
    my @lists = (
        ($count, $names, [0, ($ends // [])->@*], \@sizes),
        _table(dtypes => $options{dtypes}, sub ($name, $dtype) { dtype_code($dtype) }),
        _requests($options{grad_req}),
    );
    my @nothing_shared = (0, undef, 0, undef, undef, undef);
    my $handle = adopt(HANDLE, \&MXAGExecutorSimpleBind, $graph, CPU, 0, @lists, @nothing_shared, STRICT, \my $made);
    my ($arguments, $inputs) = map { scalar(my @names = $symbol->$_) } qw(list_arguments list_inputs);
    my @arrays = adopt_list(NDARRAY, $made, $arguments + $inputs);
    my %bound  = map { $_ => [splice @arrays, 0, $arguments] } qw(args args_grad);
    return $class->_bound($handle, $symbol, %bound, aux_states => \@arrays);
}

sub arg_dict ($self) { return {$self->{args}->%*} }

sub grad_dict ($self) { return {$self->{grads}->%*} }

sub aux_dict ($self) { return {$self->{aux}->%*} }

sub outputs ($self) { return returned($self->{outputs}->@*) }

sub forward ($self, %values) {
    my $is_train = delete $values{is_train};
    checked_options('forward', \%values, $self->{args}->%*);
    AI::MXAutograd::AutoGrad->pause(sub { $self->{args}{$_}->assign($values{$_}) for sort keys %values });
    check(MXExecutorForward($self->{handle}->$*, $is_train ? 1 : 0));
    return $self->outputs;
}

sub backward ($self, @head_grads) {
    my @handles = map { defined ? handle_of(NDARRAY, 'head gradients', $_) : undef } map { list_of($_) } @head_grads;
    return check(MXExecutorBackward($self->{handle}->$*, scalar @handles, \@handles));
}

sub plan ($self) {
    check(MXExecutorPrint($self->{handle}->$*, \my $text));
    return text_at($text);
}

1;

__END__

=head1 NAME

AI::MXAutograd::Executor - a Symbol bound to its arrays

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd sym);

    my $product  = sym->var('a') * sym->var('b');
    my $executor = $product->simple_bind(shapes => {a => [2], b => [2]});

    say $executor->forward(a => [1, 2], b => [3, 4], is_train => 1);    # [3 8] <2 float32>
    $executor->backward(nd->ones([2]));
    say $executor->grad_dict->{a};                                      # [3 4] <2 float32>

=head1 DESCRIPTION

An Executor holds a Symbol together with the arrays for its inputs, gradients and outputs, as MXNet's older programs
expect.

=over

=item new($symbol, args => $arrays, args_grad => $arrays, grad_req => 'write', aux_states => $arrays)

Binds your arrays. Each option is a hash by name, or a list in the Symbol's order. C<grad_req> may also be one request
for all. An argument without a buffer in C<args_grad> gets no gradient.

=item for_shapes($symbol, shapes => \%shapes, dtypes => \%dtypes, grad_req => 'write')

Infers the other shapes and dtypes, and binds new arrays of zeros. A dtype that nothing determines is C<float32>.

=item forward(%values, is_train => 0)

Copies the values into the arguments of those names, runs the graph and returns C<outputs>. It is never recorded.

=item backward(@head_grads)

Fills the gradient buffers. Give a gradient for each output, unless its operator supplies its own, as SoftmaxOutput
does.

=item outputs, arg_dict, grad_dict, aux_dict

Return the bound arrays themselves, not copies. Every forward pass writes to the same outputs.

=item plan

Describes the compiled graph, as text.

=back

=cut

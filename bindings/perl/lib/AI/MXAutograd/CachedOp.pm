package AI::MXAutograd::CachedOp;

use v5.24;
use warnings;
use experimental 'signatures';

use parent 'AI::MXAutograd::Handle';

use AI::MXAutograd::Handle qw(NDARRAY adopt adopt_list handle_of handles_of returned);
use AI::MXAutograd::Native qw(:all);
use AI::MXAutograd::Symbol;

use overload '&{}' => sub ($self, @) {
    return sub (@inputs) { $self->call(@inputs) }
  },
  fallback => 1;

sub new ($class, $symbol, %flags) {
    my @keys   = sort keys %flags;
    my @values = map { AI::MXAutograd::Operator::text($_, $flags{$_}) } @keys;
    my $graph  = handle_of('AI::MXAutograd::Symbol', 'CachedOp', $symbol);
    return adopt($class, \&MXCreateCachedOpEx, $graph, scalar @keys, [map { c_text($_) } @keys], \@values);
}

sub call ($self, @inputs) {
    my ($count, $outputs) = (0, undef);
    check(
        MXInvokeCachedOp(
            $self->$*, scalar @inputs, handles_of(NDARRAY, 'CachedOp: input', @inputs), \$count, \$outputs
        )
    );
    return returned(adopt_list(NDARRAY, $outputs, $count));
}

sub _free ($self) { return MXFreeCachedOp($self->$*) }

1;

__END__

=head1 NAME

AI::MXAutograd::CachedOp - a Symbol, compiled and called like an operator

=head1 SYNOPSIS

    use AI::MXAutograd qw(autograd nd sym);

    my $u = sym->var('u');
    my $f = AI::MXAutograd::CachedOp->new($u * $u + 1);

    my $x = nd->array([1, 2])->attach_grad;
    autograd->record(sub { $f->($x) })->backward;
    say $x->grad;    # [2 4] <2 float32>

=head1 DESCRIPTION

The library compiles the graph once for each set of shapes, so Perl makes one call into the library, however many
operators the graph has. That call is differentiable to any order.

=over

=item new($symbol, %flags)

Compiles the Symbol. MXNet's flags, such as C<static_alloc>, are checked and have no effect.

=item call(@inputs)

Takes an array for each of the Symbol's C<list_inputs>, and returns its outputs as an operator does. Calling the object
as a code reference does the same.

=back

=cut

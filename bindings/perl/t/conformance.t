use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use List::Util qw(first);

use AI::MXAutograd qw(autograd nd sym hessian jacobian scan value_and_grad vmap);
use Checks         qw(close_to fails slurp);

# The file, which describes its own format, is in t/ in the tarball.
my $cases = slurp(first { -f } 't/cases.txt', '../../tests/conformance/cases.txt');

package Custom::cube {
    use parent -norequire, 'AI::MXAutograd::Function';

    sub forward ($self, $x) {
        $self->save_for_backward($x);
        return $x * $x * $x;
    }

    sub backward ($self, $dy) {
        my ($x) = $self->saved_tensors;
        return 3 * $x * $x * $dy;
    }
}

package Custom::swap {
    use parent -norequire, 'AI::MXAutograd::Function';
    sub forward  ($self, @inputs)    { return reverse @inputs }
    sub backward ($self, @gradients) { return reverse @gradients }
}

package Custom::broken {
    use parent -norequire, 'AI::MXAutograd::Function';
    sub forward  ($self, $x) { return $x }
    sub backward ($self, $)  { die "broken\n" }
}

my (%named, %statements);

sub find ($names) {
    return map { $_ eq 'null' ? undef : $named{$_} // BAIL_OUT("nothing is called $_") } split /,/, $names;
}

sub head_grads ($names) { return $names eq 'null' ? undef : [find($names)] }

sub pairs (@words) {
    return map { split /=/, $_, 2 } @words;
}

sub assign ($names, @results) {
    my @names = split /,/, $names;
    is scalar @results, scalar @names, "the count of $names";
    @named{@names} = @results;
    return;
}

sub chain ($operators, $x) {
    $x = nd->$_($x) for split /,/, $operators;
    return $x;
}

sub run ($statement, @words) { return $statements{$statement}->(@words) }

%statements = (
    array => sub ($name, $shape, @values) { assign($name, nd->array(\@values)->reshape(split /,/, $shape)) },
    mark  =>
      sub ($variable, $buffer, $request) { autograd->mark_variables([find($variable)], [find($buffer)], $request) },
    record   => sub ($state) { autograd->set_is_training($state eq 'on') },
    op       => sub ($op, $results, $inputs, @words) { assign($results, nd->$op(find($inputs), pairs(@words))) },
    custom   => sub ($function, $results, $inputs) { assign($results, "Custom::$function"->call(find($inputs))) },
    backward =>
      sub ($heads, $grads, $graph) { autograd->backward([find($heads)], head_grads($grads), $graph eq 'retain') },
    grad => sub ($results, $heads, $grads, $variables, $graph) {
        my %options =
          (head_grads => head_grads($grads), retain_graph => $graph ne 'free', create_graph => $graph eq 'create');
        assign($results, autograd->gradients([find($heads)], [find($variables)], %options));
    },
    variable => sub ($name) { assign($name, sym->var($name)) },
    symbol   =>
      sub ($op, $name, $inputs, @words) { assign($name, sym->$op(find($inputs), pairs(@words), name => $name)) },
    cached => sub ($name, $symbols, @words) {
        assign($name, AI::MXAutograd::CachedOp->new(sym->group(find($symbols)), pairs(@words)));
    },
    call   => sub ($cached, $results, $inputs) { assign($results, $named{$cached}->call(find($inputs))) },
    expect => sub ($name,   $shape,   @values) {
        is join(q{,}, $named{$name}->shape->@*), $shape, "the shape of $name";
        close_to($named{$name}, \@values, "the values of $name");
    },
    jacobian =>
      sub ($result, $operators, $x) { assign($result, jacobian(\&chain, argnums => 1)->($operators, find($x))) },
    hessian =>
      sub ($result, $operators, $x) { assign($result, hessian(\&chain, argnums => 1)->($operators, find($x))) },
    per_sample => sub ($result, $operators, $weight, $rows) {
        my $of_one = value_and_grad(sub ($w, $row) { chain($operators, $w * $row) });
        assign($result, (vmap($of_one, in_axes => [undef, 0])->(find("$weight,$rows")))[1]);
    },
    scan => sub ($final, $stack, $op, $first, $rows) {
        assign("$final,$stack", scan(sub ($carry, $row) { (nd->$op($carry, $row), $carry) }, find("$first,$rows")));
    },
    fails => sub ($word, @statement) {
        fails(sub { run(@statement) }, qr/\Q$word/);
    },
);

my (undef, @cases) = split /^case /m, $cases;
ok scalar @cases, 'there are cases';
for my $case (@cases) {
    my ($title, @lines) = grep { /\S/ && !/^#/ } split /\n/, $case;
    %named = ();
    autograd->set_is_training(0);
    subtest $title => sub { run(split q{ }) for @lines };
}

done_testing;

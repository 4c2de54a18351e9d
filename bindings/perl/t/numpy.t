use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use AI::MXAutograd qw(autograd nd np sym);
use Checks         qw(fails holds);

my $whole = nd->array([[1, 2], [3, 4]], dtype => 'int8');

sub gives ($array, $values, $dtype, $name) {
    return is_deeply [$array->tolist, $array->dtype], [$values, $dtype], $name;
}

subtest rules => sub {
    gives(np->add($whole, nd->array([0.5])), [[1.5, 2.5], [3.5, 4.5]],     'float32', 'dtypes are promoted');
    gives(np->multiply($whole, 2),           [[2, 4], [6, 8]],             'int8',    'an integer leaves the dtype');
    gives(np->subtract(0.5, $whole),         [[-0.5, -1.5], [-2.5, -3.5]], 'float64', 'a fraction on the left');
    gives(np->greater($whole, 2),            [[0, 0], [1, 1]],             'bool',    'a comparison');
    gives(np->sum($whole),                   10,                           'int64',   'a full reduction has no axis');
    gives(np->mean($whole, axis => 0),       [2, 3],                       'float64', 'a named parameter');
    gives(np->concatenate($whole, $whole->rows(0, 1)),          [[1, 2], [3, 4], [1, 2]], 'int8', 'a list of inputs');
    gives(np->einsum($whole, $whole, subscripts => 'ij,ji->i'), [7, 22], 'int8',    'inputs that must be counted');
    gives(np->zeros([2]),                                       [0, 0],  'float64', 'no inputs');
    gives(np->nanmean(nd->array([1, 'nan', 3])),                2,       'float32', 'NaN is skipped');
    cmp_ok np->multiply(np->ones([1]), 4.35 * 100)->asscalar, '==', 4.35 * 100, 'a fraction that prints as 435';
    is q{} . np->argmax($whole), '3 <scalar int64>', 'printing without axes';
    fails(sub { np->add($whole, 1000) }, qr/OverflowError.*int8.* at t.numpy/);
};

subtest 'gradients and Symbols' => sub {
    my $x = nd->array([1, -2, 3])->attach_grad;
    autograd->record(sub { np->sum(np->square($x->at(np->greater($x, 0)))) })->backward;
    holds($x->grad, [2, 0, 6], 'through a mask');
    my $f = AI::MXAutograd::CachedOp->new(np->sum(np->subtract(10, sym->var('u')), axis => 1));
    gives($f->($whole), [17, 13], 'int64', 'a compiled graph');
};

like np->help('cumsum'), qr/axis/, 'help';
is_deeply [grep { !np->can($_) } qw(arctan2 clip concatenate sort where)], [], 'some of the functions';

done_testing;

use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use AI::MXAutograd qw(autograd nd);
use Checks         qw(fails holds live_handles);

sub table () { return nd->arange(0, 6)->reshape(2, 3) }

my $outer = nd->array([1, 0, 1], dtype => 'bool');

subtest reading => sub {
    holds(table->at(1, -1),                       [5],                      'integers');
    holds(table->at(q{:}, 1),                     [1, 4],                   'a column');
    holds(table->at(':1', '1:'),                  [[1, 2]],                 'slices');
    holds(table->at(0, '5:'),                     [],                       'nothing');
    holds(table->at('...', '::-2', q{*}),         [[[2], [0]], [[5], [3]]], 'an ellipsis, a step and a new axis');
    holds(table->at([-1, 0], [[2], [1]]),         [[5, 2], [4, 1]],         'lists broadcast');
    holds(table->at(q{:}, $outer),                [[0, 2], [3, 5]],         'a mask over one axis');
    holds(table->at((table > 3)->astype('bool')), [4, 5],                   'a mask over all');
};

subtest assigning => sub {
    my $x = table;
    $x->at(q{:}, 0) = 7;
    $x->at(-1) += 10;
    $x->rows(0, 1) *= 2;
    $x->at(0, $outer) .= [-1, -2];
    $x->at([1, 1], [1, 1]) = nd->array([8, 9], dtype => 'int8');
    holds($x, [[-1, 2, -2], [17, 9, 15]], 'each form writes to the array');

    my ($column, $row) = ($x->at(q{:}, 0), $x->at(0));
    $column .= [0];
    $row = $row * 2;
    holds($x, [[-1, 2, -2], [17, 9, 15]], 'a selection in a variable is an ordinary array');
};

subtest mistakes => sub {
    my $x = table;
    fails(sub { $x->at(q{:}, 3) = 0 },         qr/IndexError.*axis 1 with size 3 at t.indexing/);
    fails(sub { $x->at($outer) },              qr/mask of size 2/);
    fails(sub { $x->at(q{:}, 0) = [1, 2, 3] }, qr/broadcasts to \(2,\).* at t.indexing/);
    fails(sub { $x->at($_) },                  qr/expected a whole number/) for 'a', undef, '1:2:3:4', '0.5:', [0.5];
    holds($x, table->tolist, 'nothing changed');
};

subtest q{AI::MXNet's inclusive ranges} => sub {
    my @warnings;
    local $SIG{__WARN__} = sub ($text) { push @warnings, $text };
    holds(table->slice([0, 1], [1, 2]), [[1]], 'two lists are still begin and end');
    like shift @warnings, qr/\Qat('0:2', '1:3')\E.* at t.indexing/, 'with a warning that has the other reading';
    holds(table->slice(0, 1), [[0, 1, 2]], 'and so are two numbers');
    like shift @warnings, qr/\Qat('0:1', '1:2')/, 'which AI::MXNet takes for one element';

    fails(sub { table->slice([0, 1]) },           qr/\Qat('0:2')/);
    fails(sub { table->slice(-1) },               qr/\Qat('-1:')/);
    fails(sub { table->slice('X', [-3, -2]) },    qr/\Qat(':', '-3:-1')/);
    fails(sub { table->slice([[0, 1], [1, 2]]) }, qr/\Qat(\E.*positions/);

    holds(table->slice(begin => [0, 1], end => [1, 2]), [[1]],            'names leave no doubt');
    holds(nd->slice(table, [0, 1], [1, 2]),             [[1]],            'nor does a call on the class');
    holds(table->slice([undef, 1], [undef, 3]),         [[1, 2], [4, 5]], 'nor undef');
    holds(table->at(0)->slice([0], [2]),                [0, 1],           'nor more ranges than axes');
    is "@warnings", q{}, 'so they do not warn';
};

subtest gradients => sub {
    my ($x, $table) = (nd->array([1, 2, 3])->attach_grad, nd->zeros([2, 3]));
    autograd->record(
        sub {
            $table->at(0) += 2 * $x;
            my $y = $x * $x;
            fails(sub { $y->at($outer) = 0 }, qr/while recording/);
            return $table->sum + $y->with_at([0], 0)->with_at([[2]], $x->at(1) * 10)->sum;
        }
    )->backward;
    holds($table, [[2, 4, 6], [0, 0, 0]], '+= on a row arrives while recording');
    holds($x->grad, [2, 2 + 4 + 10, 2], 'through assignments of both kinds');

    my $buffer = nd->zeros([2, 3]);
    autograd->record(sub { $buffer->at(1) .= $x * 3; $buffer->sum })->backward;
    holds($x->grad, [3, 3, 3], '.= on a row gives the array its history');
};

my $before = live_handles;
table->at([0], '1:') += [1, 2] for 1 .. 3;
is live_handles, $before, 'an assignment leaves no handle behind';

my ($counting, $nearly_435) = (nd->arange(0, 500), 4.35 * 100);
holds($counting->at($_), [435], 'a position counts as what it prints as') for $nearly_435, [$nearly_435];
fails(sub { nd->zeros([1], dtype => 'int64')->assign(1e30) }, qr/expected a number that int64 can hold, got 1e\+30/);

done_testing;

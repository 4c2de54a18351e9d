use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use Config;
use File::Temp ();

use AI::MXAutograd qw(autograd hessian jit nd nn vmap);
use Checks         qw(close_to fails holds live_handles output_of);

use constant SGD => 'AI::MXAutograd::Optimizer::SGD';

my $folder = File::Temp->newdir;

# y = x0 + 2 x1 + 3
sub line () {
    my $layer = nn->Dense(2, 1);
    $layer->load_state_dict({weight => nd->array([[1, 2]]), bias => nd->array([3])});
    return $layer;
}

package Scaled {
    use parent -norequire, 'AI::MXAutograd::Module';

    sub forward ($self, $x) { return $self->{parts}[0]->($x) * $self->{scale} + $self->{shift} }
}

package Doubled {
    use parent 'AI::MXAutograd::NN::Dense';

    sub forward ($self, $x) { return 2 * $self->SUPER::forward($x) }
}

package Chain {
    use parent -norequire, 'AI::MXAutograd::Module';

    sub forward ($self, $x) {
        $x = $_->($x) for $self->{steps}->@*;
        return $x;
    }
}

# y = 10 (x0 + 2 x1 + 3) + 1
sub scaled () {
    return Scaled->new(parts => [line], scale => nd->array([10])->attach_grad, shift => nd->array([1]), _note => line);
}

sub names ($hash) { return join q{ }, sort keys $hash->%* }

my $x = nd->array([[1, 1], [0, -1]]);

subtest layers => sub {
    holds(line->($x), [[6], [1]], 'Dense');
    is names(nn->Dense(3, 2, bias => !1)->parameters), 'weight', 'false is an option';
    holds(nn->MaxPool2d(2)->(nd->arange(0, 8)->reshape(1, 1, 2, 4)), [[[[5, 7]]]], 'a pool strides by its size');
    my ($steps, $state, $cell) = nn->LSTM(4, batch_first => 1)->(nd->ones([2, 3, 5]), lengths => nd->array([3, 1]));
    holds($state->at(0, 1), $steps->at(1, 0)->tolist, 'several results, and a named input');
    close_to(nn->CrossEntropyLoss(ignore_index => 9)->(nd->zeros([2, 4]), nd->array([9, 1])), [log 4], 'a loss');

    my $doubled = Doubled->new(2, 1);
    $doubled->load_state_dict(line->state_dict);
    holds($doubled->($x), [[12], [2]], 'a subclass of a layer');
    like nn->help($_), qr/\A$_\(/, "help on $_" for qw(Conv2d ReLU);
    fails(sub { nn->Embedding(3, 2)->(nd->array([3])) }, qr/IndexError.* at t.modules/);
    fails(sub { nn->Dense(2, width => 1) },              qr/width.* at t.modules/);
    fails(sub { line->([1, 2]) },                        qr/input: expected an AI::MXAutograd::NDArray/);
};

subtest members => sub {
    my $net = scaled;
    is names($net->parameters), 'parts.0.bias parts.0.weight scale',       'parameters';
    is names($net->state_dict), 'parts.0.bias parts.0.weight scale shift', 'and states';
    like $net->summary, qr/Scaled.*Dense.*\b4\b/s, 'summary';

    my $tied = nn->Sequential(first => nn->Dense(2, 2), sub ($y) { -$y }, last => nn->Dense(2, 2));
    $tied->{last}{weight} = $tied->{first}{weight}->assign([[0, 1], [2, 0]]);
    $_->{bias}->assign(0) for $tied->@{qw(first last)};
    holds($tied->($x), [[-2, -2], [0, 2]], 'a shared weight, and a sub in a Sequential');
    is names($tied->parameters), 'first.bias first.weight last.bias', 'it is listed once';

    $net->{parts}[1] = $net;
    fails(sub { $net->parameters }, qr/leads back/);
    pop $net->{parts}->@*;
};

subtest modes => sub {
    my $net  = nn->Sequential(nn->Dropout(1))->compile;
    my $sums = sub {
        join q{ }, $net->($x)->sum->list, autograd->record(sub { $net->($x) })->sum->list;
    };
    is $sums->(), '1 0', 'a module follows the caller';
    $net->train(0);
    is $sums->(), '1 1', 'unless it is told to predict';
    $net->train;
    is $sums->(), '0 0', 'or to train';
};

subtest transforms => sub {
    my $net = scaled;
    holds(vmap($net)->($x), [[61], [11]], 'vmap');
    my $gradients = $net->value_and_grad(sub ($item) { $net->($item)->sum });
    holds((vmap($gradients)->($x))[1]{'parts.0.weight'}, [[[10, 10]], [[0, -10]]], 'a gradient for each example');
    my $by_scale = sub ($scale) { $net->with_arrays({scale => $scale})->($x)->square->sum };
    holds(hessian($by_scale)->(nd->array([5])), [[2 * (36 + 1)]], 'a second derivative by a parameter');

    my $kept = $net->compile->parameters;
    holds($net->($x), [[61], [11]], 'compiled') for 1, 2;
    $net->{parts}[0] = nn->Identity;
    holds($net->($x), [[11, 11], [1, -9]], 'a replaced layer is noticed');

    my $chain = nn->Sequential(sub ($y) { -$y })->compile;
    $chain->($x) for 1, 2;
    $chain->{0} = sub ($y) { 2 * $y };
    holds($chain->($x), [[2, 2], [0, -2]], 'and so is a replaced sub');
};

subtest training => sub {
    my $net = scaled->freeze('*.bias');
    my $sgd = SGD->new(
        $net->parameters,
        learning_rate => 0.1,
        schedule      => {decay => 'step', milestones => [1], gamma => 0.5},
        groups        => [{pattern => 'scale', rate_factor => 0}]
    );
    my $gradients = $net->value_and_grad(sub { $net->($x)->sum });
    my $step      = jit sub () { $sgd->step(($gradients->())[1]) };
    $step->() for 1 .. 3;
    close_to($net->{parts}[0]{weight}, [1 - 1 - 0.5 - 0.5, 2], 'steps follow the schedule');
    is join(q{ }, map { $_->list } $net->{scale}, $net->{parts}[0]{bias}), '10 3', 'a group and freezing hold others';
    is $sgd->scheduled_rate,                                               0.05,   'scheduled_rate';
    fails(sub { $sgd->step({head => $x}) }, qr/names of parameters, got head/);

    my $open = nn->Dense(1, bias => 0);
    my $late = SGD->new($open->parameters, learning_rate => 1);
    autograd->record(sub { $open->($x) })->backward;
    my $before = $open->{weight}->copy;
    $late->step;
    close_to($before - $open->{weight}, [1, 0], 'an optimizer may come before the first call');
};

subtest 'jit notices a list of layers that changes in place' => sub {
    my $net = Chain->new(steps => []);
    my $run = jit sub ($x) { $net->($x) };
    holds($run->(nd->ones(1)), [1], 'empty');
    push $net->{steps}->@*, sub ($x) { $x * 2 };
    holds($run->(nd->ones(1)), [2], 'a first layer');
    push $net->{steps}->@*, sub ($x) { $x * 3 };
    holds($run->(nd->ones(1)), [6], 'a second');
    shift $net->{steps}->@*;
    holds($run->(nd->ones(1)), [3], 'one fewer');
};

subtest files => sub {
    for my $path (map { "$folder/line.$_" } qw(params safetensors)) {
        line->save($path);
        holds(nd->load($path)->{weight}, [[1, 2]], 'nd reads it');
        is + (my $open = nn->Dense(1))->load($path), q{}, 'nothing is skipped';
        holds($open->($x), [[6], [1]], 'a load decides the size');
    }
    my $net = scaled;
    fails(sub { $net->load("$folder/line.params") }, qr/scale.* at t.modules/s);
    like $net->load_state_dict({scale => nd->array([1])}, strict => 0), qr/shift/, 'what is missing is told';

    $net->export("$folder/net", $x, epoch => 7);
    my $loaded = nn->load_checkpoint("$folder/net", epoch => 7);
    holds($loaded->(data => $x->rows(0, 1)), [[7]], 'an exported module serves another batch size');
    autograd->record(sub { $loaded->($x) })->backward;
    holds($loaded->parameters->{scale}->grad, [7], 'and can be trained on');
};

SKIP: {
    skip 'this Perl has no threads', 1 if !$Config{useithreads};
    is output_of(<<"PERL"), "4 5 6 7\n", 'threads share a checkpoint';
use threads;
use AI::MXAutograd qw(nd nn);
my \$model = nn->Sequential(nn->load_checkpoint('$folder/net', epoch => 7), nn->ReLU)->compile;
\$model->(nd->zeros([1, 2]));
sub serve (\$n) { return +(map { \$model->(nd->array([[\$n, 0]]))->asscalar } 1 .. 50)[-1] }
say join ' ', map { \$_->join } map { threads->create(\\&serve, \$_) } 0 .. 3;
PERL
}

sub use_one () { return scaled->compile->($x)->list }
use_one;
my $before = live_handles;
use_one;
is live_handles, $before, 'a compiled module is freed';

my $unmade = nn->Dense(3)->{weight};
is_deeply [$unmade->dtype, "$unmade"], ['undefined', '<not made yet>'], 'an array that the first call will make';

done_testing;

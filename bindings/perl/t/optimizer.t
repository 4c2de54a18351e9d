use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use File::Temp qw(tempdir);
use List::Util qw(max min sum);

use AI::MXAutograd qw(autograd nd);
use Checks         qw(close_to fails holds);

use constant {RATE => 0.1, DECAY => 0.05, MOMENTUM => 0.8, BETA1 => 0.9, BETA2 => 0.999, EPSILON => 1e-8, STEPS => 6};

my @START = (1.5, -2, 0.25);

sub optimizer ($kind, $weights, %options) {
    my @momentum = $kind eq 'SGD' ? (momentum => MOMENTUM) : ();
    return "AI::MXAutograd::Optimizer::$kind"->new(
        $weights,
        learning_rate => RATE,
        weight_decay  => DECAY,
        @momentum, %options
    );
}

# The loss is the sum of w^4 / 4, so each gradient is w^3.
sub train ($optimizer, $steps, @weights) {
    for (1 .. $steps) {
        autograd->backward(
            [
                autograd->record(
                    sub {
                        map { $_**4 / 4 } @weights;
                    }
                )
            ]
        );
        $optimizer->step;
    }
    return nd->concat(@weights, dim => 0);
}

sub adam_direction ($state, $g, $t) {
    $state->{m} = BETA1 * ($state->{m} // 0) + (1 - BETA1) * $g;
    $state->{v} = BETA2 * ($state->{v} // 0) + (1 - BETA2) * $g**2;
    return $state->{m} / (1 - BETA1**$t) / (sqrt($state->{v} / (1 - BETA2**$t)) + EPSILON);
}

sub by_the_book ($kind, %clip) {
    my @states = map { {w => $_, u => 0} } @START;
    my $bound  = sub ($g) { $clip{clip_value} ? max(-$clip{clip_value}, min($clip{clip_value}, $g)) : $g };
    for my $t (1 .. STEPS) {
        my $scale = $clip{clip_norm} ? min(1, $clip{clip_norm} / sqrt sum map { $_->{w}**6 } @states) : 1;
        for my $state (@states) {
            my ($g, $decay) = ($scale * $state->{w}**3, DECAY * $state->{w});
            $state->{u} = MOMENTUM * $state->{u} + $bound->($g) + $decay;
            $state->{w} -= RATE * (
                  $kind eq 'SGD'  ? $state->{u}
                : $kind eq 'Adam' ? adam_direction($state, $bound->($g + $decay), $t)
                :                   adam_direction($state, $bound->($g), $t) + $decay
            );
        }
    }
    return [map { $_->{w} } @states];
}

my $path = tempdir(CLEANUP => 1) . '/state.params';
for my $kind (qw(SGD Adam AdamW)) {
    for my $clip ([], [clip_norm => 2], [clip_value => 1.5]) {
        my @weights = map { nd->array($_, dtype => 'float64') } @START;
        close_to(
            train(optimizer($kind, \@weights, $clip->@*), STEPS, @weights),
            by_the_book($kind, $clip->@*),
            "$kind $clip->@*", 1e-12
        );
    }

    my $weight = nd->array(\@START);
    my $first  = optimizer($kind, {w => $weight});
    my $copy   = train($first, STEPS, $weight);
    $first->learning_rate(RATE / 3);
    $first->save($path);
    my $resumed = optimizer($kind, {w => $copy});
    $resumed->load($path);
    is train($resumed, STEPS, $copy)->to_bytes, train($first, STEPS, $weight)->to_bytes, "$kind resumes exactly";

    my $other = optimizer($kind, {w => nd->zeros([2])});
    fails(sub { $other->load($path) }, qr/state: expected .*<2 float32>/);
    is $other->steps, 0, 'and is unchanged';
}

my $w     = nd->array(2)->attach_grad('add');
my $plain = AI::MXAutograd::Optimizer::SGD->new([$w], learning_rate => 0.125);
holds(train($plain, 1, $w), [1], 'SGD without momentum');
$plain->zero_grad;
holds($w->grad, [0], 'zero_grad');

fails(sub { optimizer(Adam => [$w], beta1         => 1) },  qr/beta1: .* below 1/);
fails(sub { optimizer(SGD  => [$w], learning_rate => -1) }, qr/at least 0/);
fails(sub { optimizer(SGD  => [$w], lr            => 1) },  qr/unknown option 'lr'/);
fails(sub { optimizer(SGD => [1]) }, qr/parameter 0/);

my ($used, $once, $frozen) = map { nd->array(1) } 1 .. 3;
$frozen->attach_grad('null');
my $decaying = AI::MXAutograd::Optimizer::SGD->new([$used, $once, $frozen, $used], learning_rate => 0.25,
    weight_decay => 1);
train($decaying, 1, $used, $once, $frozen);
train($decaying, 1, $used);
holds(nd->concat($used, $once, $frozen, dim => 0), [0.34375, 0.5, 1], 'tied, unreached and frozen weights');

my $half = nd->array(2**-5, dtype => 'float16');
my $wide = AI::MXAutograd::Optimizer::Adam->new([$half], learning_rate => 2**-7);
$half->grad->assign(1e-4);
$wide->step;
close_to($half, [3 * 2**-7], 'the square of a small float16 gradient is not lost', 1e-3);

package Halving {
    use parent -norequire, 'AI::MXAutograd::Optimizer::Adam';

    sub update ($self, $arrays, %settings) {
        die "no third step\n" if $self->{steps} == 3;
        local $self->{learning_rate} = $self->{learning_rate} / 2;
        return $self->SUPER::update($arrays, %settings);
    }
}

my ($own, $usual) = map { nd->array(\@START) } 1, 2;
my $halving = Halving->new([$own], learning_rate => RATE);
my $adam    = AI::MXAutograd::Optimizer::Adam->new([$usual]);
$adam->{learning_rate} = RATE / 2;
is train($halving, 2, $own)->to_bytes, train($adam, 2, $usual)->to_bytes, 'a subclass adjusts the rule';
is eval { train($halving, 1, $own) } // $@, "no third step\n", 'its error comes through';
is $halving->steps, 2, 'and that step does not count';

done_testing;

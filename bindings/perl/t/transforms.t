use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use Config       qw(%Config);
use File::Temp   ();
use Scalar::Util qw(weaken);

use AI::MXAutograd qw(autograd nd checkpoint gradcheck hessian jacobian jit jvp value_and_grad vmap),
  qw(cond fori_loop scan while_loop detect_anomaly profile profile_table);
use Checks qw(close_to error_of fails holds live_handles output_of slurp);

sub vector (@values) { return nd->array(\@values) }

sub numbers (@trees) {
    return [map { ref eq 'ARRAY' ? numbers($_->@*)->@* : $_->list } @trees];
}

package Doubled {
    use parent -norequire, 'AI::MXAutograd::Function';
    sub forward  ($self, $x)  { return $x }
    sub backward ($self, $dy) { return 2 * $dy }
}

subtest derivatives => sub {
    my $f = sub ($u, $v) { ($u * $u * $v, $u + $v) };
    is_deeply numbers(value_and_grad($f, argnums => [1, 0])->(2, 3)), [12, 4, 12, 5], 'value, gradients, the rest';
    is_deeply numbers(jvp($f, [2, 3], [1, 0])),                       [12, 5, 12, 1], 'results and then tangents';
    is_deeply numbers(jacobian($f, argnums => [0, 1], mode => $_)->(2, 3)), [12, 4, 1, 1], "a Jacobian, $_"
      for qw(cheaper forward reverse);
    my $blocks = hessian(sub ($p) { $p->{u}**2 * $p->{v} })->({u => 2, v => 3});
    is_deeply numbers(map { $blocks->{$_}->@{qw(u v)} } qw(u v)), [6, 4, 4, 0], 'a Hessian by a hash';

    my $outer = sub ($x) {
        $x * (value_and_grad(sub ($y) { $x * $y })->($x))[1];
    };
    is_deeply numbers(value_and_grad($outer)->(3)), [9, 6], 'levels stay apart';
    is_deeply numbers(value_and_grad(sub ($) { vector(7) })->(vector(1, 2))), [7, 0, 0], 'a constant';
    is((value_and_grad(sub ($x) { ($x, autograd->is_training) })->(1))[2], 0, "the caller's training mode");
    fails(sub { value_and_grad($f)->(vector(1, 2), 1) },   qr/expected one number.* at \Q${\__FILE__}/);
    fails(sub { jacobian($f, argnums => [0, 0])->(1, 2) }, qr/argnums: expected different indices/);
    fails(sub { jvp($f, [1, 2], [1]) },                    qr/tangents: expected \[array, array\], got \[array\]/);
    fails(sub { hessian('f') },                            qr/hessian: expected a code reference/);

    ok gradcheck($f, [vector(1, 2), 3], order => 2), 'gradcheck passes';
    fails(
        sub {
            gradcheck(sub ($x) { Doubled->call($x) }, [1]);
        },
        qr/AssertionError.*order/
    );
};

subtest vmap => sub {
    my $m = nd->arange(0, 6)->reshape(2, 3);
    my ($columns, $shared) =
      vmap(sub ($x, $k, $w) { ({y => $k * $x}, -$w) }, in_axes => [1, undef, undef], out_axes => [0, undef])
      ->($m, 2, vector(5));
    holds($columns->{y}, [[0, 6], [2, 8], [4, 10]], 'axes for each argument');
    holds($shared,       [-5],                      'and each result');
    fails(
        sub {
            vmap(sub (@x) { @x })->($m, vector(1, 2, 3));
        },
        qr/argument 1/
    );
    fails(
        sub {
            vmap(sub (@x) { @x })->($m, 2);
        },
        qr/argument 1: expected arrays, got '2'/
    );
    fails(
        sub {
            vmap(sub (@x) { @x }, in_axes => [0])->($m, $m);
        },
        qr/in_axes: expected an axis for each of 2/
    );
};

subtest jit => sub {
    my ($captures, $w) = (0, vector(3)->attach_grad);
    my $f = jit sub ($x, %options) { $captures++; return {y => $w * $x * $options{times}}, 'label' };
    is_deeply numbers(map { ($f->(vector($_->[0]), times => $_->[1]))[0]{y} } [1, 2], [2, 2], [1, 5]), [6, 12, 15],
      'values';
    is $captures,                        2,       'one capture for each value that is not an array';
    is $f->(vector(1), times => 2)->[1], 'label', 'other results are kept';
    autograd->record(sub { $f->(vector(4), times => 2)->[0]{y} })->backward;
    holds($w->grad, [8], 'a gradient for an array that it closes over');

    my $mapped = jit vmap(sub ($x) { $w * $x });
    $mapped->(vector(1));
    my $old = $w;
    $w = $w + 1;
    is_deeply numbers($mapped->(vector(1))), [4], 'a variable is given another array while the old one lives';

    my $scaled = jit sub ($x, $k) { $x * $k };
    my $one    = nd->array(1, dtype => 'float64');
    cmp_ok $scaled->($one, $_)->asscalar, '==', $_, 'all digits of a number count' for 0.3, 0.1 + 0.2;
    my $method = jit sub ($self, $x) { $x * $self->{k} };
    holds($method->(bless({k => $_}, 'Layer'), $one), [$_], 'a new object may have an old address') for 1 .. 3;

    my @warnings;
    local $SIG{__WARN__} = sub ($text) { push @warnings, $text };
    holds($scaled->($one, $_), [$_], 'past the number of captures that are kept') for 1 .. 70, 1;
    like "@warnings", qr/\A[^\n]*argument 1 keeps changing[^\n]*\n\z/, 'one warning names the argument';
    my $slope = jit sub ($x, $y) { autograd->gradients($x * $y, $x, create_graph => 1) };
    my $x     = vector(2)->attach_grad;
    holds(autograd->record(sub { $slope->($x, $x * $x) }), [12], 'a call that no graph can serve') for 1, 2;
    fails(
        sub {
            jit(sub ($y) { $y->asscalar })->($one);
        },
        qr/captur/
    );
};

subtest 'a whole step under jit' => sub {
    my $train = sub ($wrap) {
        my ($runs, $w) = (0, vector(0, 0));
        my $adam = AI::MXAutograd::Optimizer::Adam->new([$w], learning_rate => 0.1);
        my $step = $wrap->(
            sub ($target) {
                $runs++;
                autograd->record(sub { ($w - $target)->square->sum })->backward;
                $adam->step;
            }
        );
        for (1 .. 10) {
            $step->(vector(3, -$_));
            $adam->{learning_rate} *= 0.9;
        }
        return $w, $runs, $adam->steps;
    };
    my ($w, @counts) = $train->(\&jit);
    is_deeply \@counts, [1, 10], 'one capture serves every step';
    close_to($w, numbers(($train->(sub ($step) { $step }))[0]), 'and follows the learning rate');
};

subtest checkpoint => sub {
    my ($runs, $x, $w) = (0, map { vector($_)->attach_grad } 2, 3);
    my $code = sub ($h) { $runs++; return {y => $h * $w * $h} };
    my $y    = autograd->record(sub { checkpoint($code)->($x)->{y} });
    weaken $code;
    $y->backward;
    is_deeply [$runs, numbers($x->grad, $w->grad)], [2, [12, 4]], 'runs again in backward';
    undef $y;
    is $code, undef, 'and then lets go of the sub';
};

subtest loops => sub {
    my $cube = sub ($x) {
        fori_loop(0, 3, sub ($, $power) { $power * $x }, 1);
    };
    is_deeply numbers(value_and_grad($cube)->(2)), [8, 12], 'a gradient through fori_loop';
    my $sum_to = jit sub ($n) {
        fori_loop(0, $n, sub ($i, $sum) { $sum + $i }, $n * 0);
    };
    is_deeply numbers(map { $sum_to->(nd->array($_, dtype => 'int64')) } 4, 10), [6, 45], 'an array as a bound';
    my $halved =
      while_loop(sub ($s) { $s->{x} > 1 }, sub ($s) { +{x => $s->{x} / 2, n => $s->{n} + 1} }, {x => 8, n => 0});
    holds($halved->{n}, [3], 'a hash as the carry');
    is_deeply numbers(scan(sub ($c, $x) { ($c + $x, $c) }, 0, vector(1, 2, 3), reverse => 1)), [6, 5, 3, 0], 'reverse';
    is_deeply numbers(scan(sub ($c, $) { (2 * $c, $c) },   1, undef, length => 3)), [8, 1, 2, 4], 'a length alone';
    my $branch = sub ($x) {
        cond($x > 0, sub ($y) { $y * $y }, sub ($y) { -$y }, $x);
    };
    is_deeply numbers(vmap($branch)->(vector(-2, 3))), [2, 9], 'a branch for each item';
    fails(
        sub {
            fori_loop(0, 2, sub ($, $s) { +{b => $s->{a}} }, {a => 1});
        },
        qr/carry: expected \{'a' => array\}/
    );
    fails(
        sub {
            fori_loop(0, 1.5, sub (@) { }, 1);
        },
        qr/upper: expected a whole number/
    );
    fails(
        sub {
            cond(1, sub { 1 }, sub { (1, 2) });
        },
        qr/if_false: expected \[array\]/
    );
};

subtest 'exceptions arrive as themselves' => sub {
    my ($error, $x, $runs) = (bless({}, 'Mine'), vector(1)->attach_grad, 0);
    my $fail  = sub (@) { die $error };                      ## no critic (RequireCarping)
    my $later = sub ($h) { $runs++ ? $fail->() : 2 * $h };
    my %calls = (
        nested     => sub { jit(vmap(jacobian($fail)))->($x) },
        jvp        => sub { jvp($fail, [$x], [$x]) },
        hessian    => sub { hessian($fail)->($x) },
        gradient   => sub { value_and_grad($fail)->($x) },
        gradcheck  => sub { gradcheck($fail, [$x]) },
        checkpoint => sub {
            autograd->record(sub { checkpoint($fail)->($x) });
        },
        backward => sub {
            autograd->record(sub { checkpoint($later)->($x) })->backward;
        },
        scan       => sub { scan($fail, $x, $x) },
        while_loop => sub {
            while_loop(sub ($c) { $c < 0 }, $fail, $x);
        },
        cond => sub {
            cond($x, sub { $x }, $fail);
        },
    );
    my $handles = live_handles();
    is error_of($calls{$_}), $error, $_ for sort keys %calls;
    is_deeply [live_handles(), autograd->is_recording], [$handles, 0], 'and leave nothing behind';

    local $@ = 'earlier';
    vmap(sub ($y) { -$y })->($x);
    is $@, 'earlier', 'a call that succeeds leaves $@ alone';
    no warnings 'exiting';    ## no critic (ProhibitNoWarnings)
    fails(
        sub {
            vmap(sub (@) { last })->($x) for 1;
        },
        qr/Can't "last" outside a loop/
    );
};

subtest 'finding faults' => sub {
    my $x = vector(-1);
    fails(
        sub {
            detect_anomaly(sub { $x->sqrt });
        },
        qr/sqrt produced a NaN/
    );
    is $x->sqrt->asscalar, 'NaN', 'the mode ends with the sub';
    my $file = File::Temp->new;
    holds(profile(sub { $x->abs }, file => "$file"), [1], 'profile passes results on');
    error_of(
        sub {
            profile(sub { $x->tanh->at(5) });
        }
    );
    $x->cosh;
    like slurp("$file"), qr/"abs"/, 'a trace';
    is_deeply [profile_table() =~ /\b(abs|tanh|cosh)\b/g], ['tanh'], 'the table has the latest sub alone';
};

my $LIVE = <<'PERL';
use AI::MXAutograd qw(autograd nd checkpoint jit vmap);
our $x = nd->array([3])->attach_grad;
our $f = jit sub ($y) { $y * $y };
our $y = autograd->record(sub { checkpoint(sub ($h) { $f->($h) })->($x) });
sub report () { $y->backward; say join ' ', $x->grad->list, $f->($x)->list }
PERL
is output_of($LIVE),                                        q{}, 'exiting with a live checkpoint and capture is quiet';
is output_of($LIVE . 'jit(vmap(sub (@) { exit }))->($x);'), q{}, 'so is exiting from inside a capture';
is output_of($LIVE . 'waitpid fork || -1, 0; report();'),   "6 9\n" x 2, 'both sides of a fork go on';
SKIP: {
    skip 'this perl has no threads', 1 if !$Config{useithreads};
    is output_of("use threads; $LIVE" . <<'PERL'), "1 4\n6 9\n", 'a thread captures for itself';
say join ' ', map { $_->join } map { threads->create(sub ($k) { $f->(nd->array([$k]))->asscalar }, $_) } 1, 2;
report();
PERL
}

done_testing;

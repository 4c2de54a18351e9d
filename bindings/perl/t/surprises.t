use v5.24;
use warnings;
use experimental 'signatures';

# There is a warning whenever a gradient is cut, or a classic rule gives a result that the user cannot have meant.

use lib 't/lib';
use Test::More;

use Config;
use POSIX    ();
use Storable qw(dclone);

use AI::MXAutograd qw(autograd jit nd sym);
use Checks         qw(close_to holds output_of);

sub warnings_of ($code) {
    my $text = q{};
    local $SIG{__WARN__} = sub ($warning) { $text .= $warning };
    $code->();
    return $text;
}

sub warns ($code, $pattern, $name) {
    return like warnings_of($code), qr/\A.*$pattern.* at t.surprises.t line \d+.\n\z/, $name;
}

subtest 'atan2 has a gradient' => sub {
    my ($y, $x) = map { nd->array([$_])->attach_grad } 3, 4;
    autograd->record(sub { atan2 $y, $x })->backward;
    close_to(nd->concat($y->grad, $x->grad, dim => 0), [4 / 25, -3 / 25], 'of two arrays');
    autograd->record(sub { atan2($y, 4) + atan2(3, $x) })->backward;
    close_to(nd->concat($y->grad, $x->grad, dim => 0), [4 / 25, -3 / 25], 'with a number on either side');
    my $f = AI::MXAutograd::CachedOp->new(atan2 sym->var('y'), sym->var('x'));
    close_to($f->($y, $x), [atan2 3, 4], 'of Symbols');
};

subtest 'a cut gradient' => sub {
    my $x = nd->array([2])->attach_grad;
    autograd->record(
        sub {
            warns(sub { POSIX::tanh($x) }, qr/plain number/, 'a function of numbers');
            warns(sub { dclone([$x]) },    qr/dclone/,       'a deep copy');
            my $table = nd->zeros([2, 1]);
            my $row   = $table->at(0);
            warns(sub { $row .= $x; $table->sum }, qr/another view/, 'a write through a view');
            my $meant =
              sub { [$x->asscalar, $x->copy, dclone($x->detach), int $x, $x <=> 1, "$x", POSIX::tanh(nd->ones(1))] };
            is warnings_of($meant), q{}, 'where no gradient is lost, or none is wanted';
        }
    );
    is warnings_of(sub { POSIX::tanh($x) }), q{}, 'outside recording';
    is_deeply [map { $_->asscalar } sort { $a <=> $b } map { nd->array($_) } 2, 3, 1], [1, 2, 3], 'arrays sort';
};

subtest 'classic rules' => sub {
    my $pixels = nd->array([51, 200], dtype => 'uint8');
    warns(sub { $pixels / 255 },                                qr/fraction is lost/,         'a quotient');
    warns(sub { 0.5 * $pixels },                                qr/uint8 cannot hold 0.5/,    'a fraction');
    warns(sub { my $copy = $pixels->copy; $copy += 300 },       qr/uint8 cannot hold 300/,    'in place');
    warns(sub { $pixels->copy->at(0) = 300 },                   qr/uint8 cannot hold 300/,    'an assignment');
    warns(sub { nd->array([200, 200], dtype => 'uint8')->sum }, qr/uint8, which cannot hold/, 'a count');
    warns(sub { nd->zeros([5000], dtype => 'float16')->argmax(axis => 0) }, qr/positions/, 'a position');
    warns(sub { $pixels->at($pixels > 60) },                                qr/to bool/,   'a comparison as an index');
    is warnings_of(sub { [$pixels * 1, $pixels->astype('float32') / 255, nd->arange(0, 3)->at([0, 0, 1])] }), q{},
      'what is meant';
};

subtest '64-bit integers' => sub {
    my $stamp = 1_700_000_000_123_456_789;
    my $x     = nd->array([$stamp, $stamp + 1], dtype => 'int64');
    holds($x - $stamp,  [0, 1],  'on the right');
    holds($stamp - $x,  [0, -1], 'on the left');
    holds($x == $stamp, [1, 0],  'compared');
    holds(nd->full([1], $stamp, dtype => 'int64'), [$stamp], 'as a parameter');
    $x->at(0) = $stamp + 2;
    $x -= $stamp;
    holds($x, [2, 1], 'assigned, and in place');
    close_to(nd->ones(1) * 1e19 / ~0, [1e19 / 2**64], 'numbers beyond int64 are floats');
};

subtest 'zero keeps its sign, whichever came first' => sub {
    my $infinity = 9**9**9;
    my $divided  = jit sub ($x, $zero) { $x / $zero };
    for my $expected (($infinity, -$infinity) x 2) {
        my ($x, $zero) = (nd->ones(1), 1 / $expected);
        $x /= $zero;
        my @results = ($x, 1 / nd->full([1], $zero), $divided->(nd->ones(1), $zero));
        is_deeply [map { $_->list } @results], [($expected) x 3], 'in place, as a parameter and under jit';
    }
};

SKIP: {
    skip 'this Perl has no threads', 1 if !$Config{useithreads};
    like output_of(<<'PERL'), qr/\A.*cannot hold 0.5.*\n\z/, 'a warning reaches the thread that caused it';
        use threads;
        use AI::MXAutograd qw(nd);
        threads->create(sub { my $half = nd->ones(1, dtype => 'int32') * 0.5; return })->join;
        my $quiet = nd->ones(1) * 2;
PERL
}

done_testing;

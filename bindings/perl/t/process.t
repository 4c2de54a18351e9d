use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use Config     qw(%Config);
use File::Copy qw(copy);
use File::Temp qw(tempdir);

use AI::MXAutograd qw(autograd nd);
use Checks         qw(close_to live_handles output_of slurp);

# Live objects of every kind, in variables that last until global destruction.
my $LIVE = <<'PERL';
use AI::MXAutograd qw(autograd nd sym);
package Twice {
    use parent -norequire, 'AI::MXAutograd::Function';
    sub forward ($self, $x) { return 2 * $x }
    sub backward ($self, $dy) { return $self->{exit} ? exit : 2 * $dy }
}
sub slope ($at, @fields) {
    my $v = nd->array($at)->attach_grad;
    autograd->record(sub { Twice->new(@fields)->call($v * $v) })->backward;
    return $v->grad->asscalar;
}
our $x        = nd->array(3)->attach_grad;
our $y        = autograd->record(sub { Twice->call($x) });
our $cached   = AI::MXAutograd::CachedOp->new(our $symbol = -sym->var('u'));
our $executor = $symbol->simple_bind(shapes => {u => [1]});
sub report () { $y->backward; say join ' ', map { $_->list } $x->grad, $cached->($x), $executor->forward(u => 1) }
PERL

is output_of($LIVE),                          q{}, 'exiting with live handles is quiet';
is output_of($LIVE . 'slope(1, exit => 1);'), q{}, 'so is exiting from a custom backward';

is output_of($LIVE . <<'PERL'), "0 1 1 1 1\n", 'handles are freed after MXNotifyShutdown';
my $ffi = FFI::Platypus->new(api => 2, lib => AI::MXAutograd->library_path);
my @seen = $ffi->function(MXNotifyShutdown => [] => 'int')->call;
for my $variable (\$executor, \$cached, \$symbol, \$y) {
    my $before = AI::MXAutograd->status->{live_handles};
    undef $$variable;
    push @seen, 0 + (AI::MXAutograd->status->{live_handles} < $before);
}
say "@seen";
PERL

is output_of($LIVE . <<'PERL'), "2 -3 -1\n" x 2, 'both sides of a fork work, after the thread pool has started';
my $big = nd->ones([400, 400]);
my $product = $big x $big;
waitpid fork || -1, 0;
die "the child failed\n" if $? > 0 || ($big x $big)->at(0, 0) != 400;
report();
PERL

SKIP: {
    skip 'this perl has no threads', 1 if !$Config{useithreads};
    is output_of("use threads; use Storable qw(freeze thaw);\n$LIVE" . <<'PERL'), <<'OUTPUT', 'threads come and go';
my $before = AI::MXAutograd->status->{live_handles};
my $frozen = freeze [$x];
my @threads = map { threads->create(sub ($k) {
    our $kept = thaw($frozen)->[0];
    slope($k) for 1 .. 200;
    return slope($k) + $kept->asscalar;
}, $_) } 1 .. 4;
say join ' ', map { $_->join } @threads;
say autograd->record(sub { threads->create(sub { autograd->is_recording })->join });
say threads->create(sub {
    local $SIG{__WARN__} = sub ($) { print 'warned ' };
    my $v = nd->array(1)->attach_grad('null');
    autograd->record(sub { -$v })->backward;
    return ref $x;
})->join;
threads->create(sub { nd->ones(1) })->join;
say AI::MXAutograd->status->{live_handles} - $before;
report();
PERL
7 11 15 19
0
warned SCALAR
0
2 -3 -1
OUTPUT
}

subtest MXAUTOGRAD_LIBRARY => sub {
    local $ENV{MXAUTOGRAD_LIBRARY} = tempdir(CLEANUP => 1) . '/other.so';
    my $program = 'use AI::MXAutograd; print AI::MXAutograd->library_path';
    like output_of($program), qr/cannot load \Q$ENV{MXAUTOGRAD_LIBRARY}/, 'a missing file is named';
    copy(AI::MXAutograd->library_path, $ENV{MXAUTOGRAD_LIBRARY}) or BAIL_OUT($!);
    is output_of($program), $ENV{MXAUTOGRAD_LIBRARY}, 'is honoured';
};

sub resident_pages () { return -r '/proc/self/statm' ? (split q{ }, slurp('/proc/self/statm'))[1] : 0 }

subtest '100,000 training steps' => sub {
    my ($x, $y, $w) = (nd->array([1, 2]), nd->array([3, 6]), nd->zeros([2])->attach_grad);
    my $train = sub ($steps) {
        for (1 .. $steps) {
            autograd->record(sub { ($w * $x - $y)->square })->backward;
            $w->sgd_update($w->grad, lr => 0.01, out => $w);
        }
    };
    my $handles = live_handles();
    $train->(1000);
    my ($blocks, $pages) = (AI::MXAutograd->status->{system_blocks}, resident_pages());
    $train->(99_000);
    is(AI::MXAutograd->status->{system_blocks}, $blocks, 'take no more memory in the library');
    close_to($w, [3, 3], 'reach the answer');
    is live_handles(), $handles, 'leave no handle';

    # The smallest leak in each step, 16 bytes, would come to 386 pages.
    cmp_ok resident_pages() - $pages, '<', 100, 'or in the process';
};

done_testing;

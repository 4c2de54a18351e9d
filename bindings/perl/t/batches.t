use v5.24;
use warnings;
use experimental 'signatures';

use lib 't/lib';
use Test::More;

use File::Temp ();

use AI::MXAutograd qw(io nd);
use Checks         qw(fails holds live_handles);

sub firsts ($batches) {
    return [map { $_->[0]->tolist } <$batches>];
}

subtest arrays => sub {
    my $rows    = nd->arange(0, 5);
    my $batches = io->batches($rows, batch_size => 2, shuffle => !1);
    is_deeply firsts($batches), [[0, 1], [2, 3], [4]], "pass $_" for 1, 2;
    is $batches->count, 3, 'count';
    holds(scalar(<$batches>)->[0], [0, 1], 'one at a time');
    $batches->reset;
    holds(($batches->next)[0], [0, 1], 'reset starts again');

    my $padded = io->batches($rows, batch_size => 8, last_batch => 'pad');
    $padded->next;
    is $padded->pad, 3, 'pad';
    fails(sub { io->batches([$rows, [1, 2]], batch_size => 2) }, qr/5 examples.* at t.batches/);
    fails(sub { io->batches($rows) },                            qr/batch_size/);
};

subtest shuffling => sub {
    my $rows    = nd->arange(0, 50);
    my $batches = io->batches([$rows, -$rows], batch_size => 50, shuffle => 1, seed => 1);
    my ($x, $y) = $batches->next;
    holds(-$y,      $x->tolist,    'the arrays stay paired');
    holds($x->sort, $rows->tolist, 'each row comes once');
    is_deeply $batches->indices, $x->tolist, 'indices are the rows';
    $batches->reset;
    isnt "@{firsts($batches)->[0]}", "@{$x->tolist}", 'the next pass has another order';
};

subtest files => sub {
    my $file = File::Temp->new;
    print {$file} "1,2\n3,4\n5,6\n7,8\n";
    $file->flush;
    my $batches = io->CSVIter(data_csv => $file->filename, data_shape => [2], batch_size => 2);
    is_deeply firsts($batches), [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], 'CSV';
    like io->help('CSVIter'), qr/^data_csv: /m, 'help';
};

my $before = live_handles;
io->batches(nd->arange(0, 5), batch_size => 1)->all;
is live_handles, $before, 'no handle is left behind';

done_testing;

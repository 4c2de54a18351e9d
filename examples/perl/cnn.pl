#!/usr/bin/env perl
# Trains a convolutional network on Fashion-MNIST. It is the network of ../cnn.py and of C#'s example, so each can go on
# from a file that another saved.
use v5.24;
use warnings;
use experimental 'signatures';

use Getopt::Long           qw(GetOptions);
use IO::Uncompress::Gunzip qw(gunzip);

use AI::MXAutograd qw(autograd io nd nn);

my %option = (epochs => 2);
die "usage: $0 FOLDER [--epochs N] [--load FILE] [--save FILE]\n"
  if !GetOptions(\%option, 'epochs=i', 'load=s', 'save=s') || @ARGV != 1;

# An IDX file has a byte that counts its axes, then their sizes, then the elements. It may be gzipped.
sub read_idx ($name) {
    my ($path) = grep { -f } "$ARGV[0]/$name", "$ARGV[0]/$name.gz" or die "found no $name in $ARGV[0]\n";
    gunzip($path, \my $bytes) or die "cannot unpack $path\n";
    my @shape = unpack 'x3 C/N', $bytes;
    return nd->from_bytes(substr($bytes, 4 * (1 + @shape)), \@shape, dtype => 'uint8')->astype('float32');
}

sub batches_of ($part, %options) {
    my $images = read_idx("$part-images-idx3-ubyte")->expand_dims(1) / 255;
    return io->batches([$images, read_idx("$part-labels-idx1-ubyte")], %options);
}

#<<<
my $net = nn->Sequential(
    nn->Conv2d(16, 3), nn->MaxPool2d(2), nn->BatchNorm, nn->ReLU,
    nn->Conv2d(32, 3), nn->MaxPool2d(2, ceil_mode => 1), nn->BatchNorm, nn->ReLU,
    nn->Flatten, nn->Dense(128), nn->ReLU, nn->Dense(10),
)->compile;
#>>>
$net->load($option{load}) if defined $option{load};

my $batches  = batches_of('train', batch_size => 64, shuffle => 1);
my $schedule = {decay => 'linear', total_steps => $option{epochs} * $batches->count};
my $adam     = AI::MXAutograd::Optimizer::Adam->new($net->parameters, learning_rate => 0.003, schedule => $schedule);
my $loss_of  = nn->CrossEntropyLoss;

for my $epoch (1 .. $option{epochs}) {
    my $done = 0;
    while (my ($images, $labels) = $batches->next) {
        my $loss = autograd->record(sub { $loss_of->($net->($images), $labels) });
        $loss->backward;
        $adam->step;
        printf {*STDERR} "\repoch %d [%-40s] loss %.3f", $epoch, '#' x (40 * ++$done / $batches->count), $loss;
    }
    print {*STDERR} "\n";
}

my @hits = map { ($net->($_->[0])->argmax(axis => 1) == $_->[1])->list } batches_of('t10k', batch_size => 250)->all;
printf "Held-out accuracy: %.1f%% on %d images\n", 100 * (grep { $_ } @hits) / @hits, scalar @hits;
$net->save($option{save}) if defined $option{save};

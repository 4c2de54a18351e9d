package AI::MXAutograd::NN;

use v5.24;
use warnings;
use experimental 'signatures';

use Sub::Util qw(set_subname);
use Symbol    qw(qualify_to_ref);

use AI::MXAutograd::Handle          qw(list_of);
use AI::MXAutograd::Native          qw(:all);
use AI::MXAutograd::NDArray::Values qw(sizes);
use AI::MXAutograd::NN::Layer;
use AI::MXAutograd::NN::Sequential;

use constant {LAYER => 'AI::MXAutograd::NN::Layer', TEXTS_PER_OPTION => 4};

sub layers ($class) {
    check(MXAGListLayers(\my $count, \my $names));
    return texts_at($names, $count);
}

sub help ($class, $type) {
    my ($doc, $option_count, $options, $input_count, $required, $inputs, $outputs);
    check(
        MXAGGetLayerInfo(c_text($type), \($doc, $option_count, $options, $input_count, $required, $inputs, $outputs)));
    my @texts   = texts_at($options, TEXTS_PER_OPTION * $option_count);
    my @options = map { [splice @texts, 0, TEXTS_PER_OPTION] } 1 .. $option_count;
    my $form    = sprintf '%s(%s)->(%s)', $type, join(', ', map { $_->[0] } @options), join ', ',
      texts_at($inputs, $input_count);
    return join q{}, "$form\n\n", text_at($doc), "\n\n",
      map { "$_->[0]: $_->[1], " . (length $_->[2] ? "default=$_->[2]" : 'required') . "\n    $_->[3]\n" } @options;
}

sub Sequential ($class, @items) { return AI::MXAutograd::NN::Sequential->new(@items) }

sub load_checkpoint ($class, $prefix, %options) {
    my $given = checked_options('load_checkpoint', \%options, epoch => 0, inputs => [], outputs => []);
    my @lists = map {
        [map { c_text($_) } list_of($_)]
    } $given->@{qw(inputs outputs)};
    return LAYER->made_by(
        \&MXAGModuleLoadCheckpoint, c_path($prefix),
        sizes(epoch => $given->{epoch}),
        map { (scalar $_->@*, $_) } @lists
    );
}

# Each layer gets a class, which `use parent` finds already loaded, and a method here that makes one.
for my $type (__PACKAGE__->layers) {
    my $package = __PACKAGE__ . "::$type";
    *{qualify_to_ref('ISA',  $package)} = [LAYER];
    *{qualify_to_ref('type', $package)} = sub ($) { $type };
    *{qualify_to_ref($type)} = set_subname $type, sub ($, @options) { $package->new(@options) };
    $INC{"AI/MXAutograd/NN/$type.pm"} = __FILE__;    ## no critic (RequireLocalizedPunctuationVars)
}

1;

__END__

=head1 NAME

AI::MXAutograd::NN - layers, losses and saved models

=head1 SYNOPSIS

    use AI::MXAutograd qw(nd nn);

    my $net = nn->Sequential(nn->Conv2d(8, 3, padding => 1), nn->ReLU, nn->MaxPool2d(2), nn->Flatten, nn->Dense(10));
    my $scores = $net->(nd->zeros([5, 1, 6, 6]));
    say "@{$scores->shape}";                 # 5 10
    say "@{$net->{4}{weight}->shape}";       # 10 72

    my $loss = nn->CrossEntropyLoss->(nd->zeros([2, 4]), nd->array([0, 3]));
    printf "%.3f\n", $loss;                  # 1.386

=head1 DESCRIPTION

The constant C<nn> names this class. Everything that it makes is an L<AI::MXAutograd::Module>.

=over

=item Dense(...), Conv2d(...), BatchNorm(...), LSTM(...), CrossEntropyLoss(...) and the rest

Make a layer or a loss. Their names, options, layouts and initial values follow PyTorch's. Give numbers and lists by
position, and then any C<< name => value >> pairs. You may give the input's size first, as in C<Dense(784, 10)>. If you
leave it out, as in C<Dense(10)>, the layer takes it from its first call or load.

A call takes its inputs by position and then by name: C<< $lstm->($x, lengths => $lengths) >>. Several results come as a
list, or as a reference to it in scalar context.

A layer's arrays are its fields, such as C<< $layer->{weight} >>. Assign another layer's to share it. To derive from a
layer, name a class such as C<AI::MXAutograd::NN::Dense> as the parent.

=item layers

Returns the names of all the layers and losses.

=item help($layer)

Describes one, with its options and inputs.

=item Sequential(@modules)

Passes its input through modules or plain subs in turn. Each is a field, under its position or under a name that comes
before it: C<< Sequential(body => $body, head => nn->Dense(10)) >>.

=item load_checkpoint($prefix, epoch => 0, inputs => \@names, outputs => \@names)

Loads a saved model from F<PREFIX-symbol.json> and F<PREFIX-0000.params>. The result is a compiled module, which you can
call and train. An operator such as C<SoftmaxOutput> becomes the plain function that it predicts with, so it needs no
label.

By default, the inputs are the graph's variables that have no array in the file. The module's C<input_names> lists them.
C<outputs> names nodes whose results you want in place of the graph's own outputs.

=back

=cut

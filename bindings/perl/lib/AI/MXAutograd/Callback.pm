package AI::MXAutograd::Callback;

use v5.24;
use warnings;
use experimental 'signatures';

# A Perl sub as the function that one of the library's transforms calls. Not for use outside the distribution.

use Carp                  qw(croak);
use Exporter              qw(import);
use FFI::Platypus::Memory qw(memcpy);
use Scalar::Util          qw(refaddr reftype);
use overload              ();

use AI::MXAutograd::Handle qw(NDARRAY adopt_list describe handles_of);
use AI::MXAutograd::Native qw(:all);

our @EXPORT_OK = qw(address_of checked_code counted guarded new_list on_callers_arrays poke release_callback transform);

my $in_use = \%AI::MXAutograd::Handle::FUNCTIONS_IN_USE;    ## no critic (ProhibitPackageVars)

# A closure belongs to one interpreter, so each thread makes its own.
my %callbacks;

sub CLONE ($class) {
    %callbacks = $in_use->%* = ();
    return;
}

sub checked_code ($name, $code) {
    return $code if (reftype($code) // q{}) eq 'CODE' || (ref $code && overload::Method($code, '&{}'));
    croak "$name: expected a code reference, got " . describe($code);
}

# The address of the bytes in the scalar that this refers to.
sub address_of ($bytes) { return unpack 'Q', pack 'P', $bytes->$* }

sub poke ($address, $bytes) { return memcpy($address, address_of(\$bytes), length $bytes) }

# Arrays as the two arguments by which the library takes a list.
sub counted (@arrays) { return scalar @arrays, handles_of(NDARRAY, 'input', @arrays) }

# Runs a callback's work and gives its status. Perl hides the loops outside a sort block, so no stray `last` or `goto`
# can leave through the C frames.
sub guarded ($code) {
    my $finished = eval {
        () = sort { $code->(); 0 } 0, 1;    ## no critic (RequireSimpleSortBlock)
        1;
    };
    return $finished ? 0 : fail_callback($@);
}

sub _run_forward ($input_count, $inputs, $output_count, $outputs, $context) {
    my $call = $in_use->{$context};
    return guarded(
        sub {
            my @results = $call->{code}->(adopt_list(NDARRAY, $inputs, $input_count));
            my @copies;
            check(MXShallowCopyNDArray($_, \$copies[@copies])) for handles_of(NDARRAY, 'result', @results)->@*;

            # The library reads the list after this returns.
            $call->{list} = pack 'Q*', @copies;
            poke($output_count, pack 'i', scalar @copies);
            poke($outputs,      pack 'Q', address_of(\$call->{list}));
        }
    );
}

sub _release ($context) {
    delete $in_use->{$context};
    return;
}

sub release_callback () { return +($callbacks{release} //= [address_of_closure('(opaque)->void', \&_release)])->[0] }

# Runs $invoke with a C function and a context for each of $subs, which take and give arrays. $invoke returns the
# library's status, and then the address and the length of each list of new handles. Returns the arrays of those lists.
# With is_kept, the library calls release_callback when it no longer needs the subs.
sub transform ($subs, $invoke, %options) {
    $callbacks{forward} //= [address_of_closure('(int,opaque,opaque,opaque,opaque)->int', \&_run_forward)];
    my @calls    = map { +{code => $_} } $subs->@*;
    my @contexts = map { refaddr $_ } @calls;
    $in_use->@{@contexts} = @calls;

    local $@ = undef;
    my ($status, @lists) = eval {
        $invoke->(map { ($callbacks{forward}[0], $_) } @contexts);
    };
    my $error = $@;
    $status //= fail_callback($error);
    my @arrays;
    push @arrays, adopt_list(NDARRAY, splice @lists, 0, 2) while !$status && @lists;
    delete $in_use->@{@contexts} if $status || !$options{is_kept};
    check($status);
    return @arrays;
}

# Calls a function whose last two arguments receive a list of handles, and returns what $invoke should.
sub new_list ($function, @arguments) {
    my ($count, $handles) = (0, undef);
    my $status = $function->(@arguments, \$count, \$handles);
    return $status, $handles, $count;
}

# For jit and checkpoint, which must act like a plain call. A first run on real arrays gets the caller's own, so that
# what it writes to them reaches the caller. In other runs, an array that was given twice is still one object.
sub on_callers_arrays ($code, @given) {
    my %first;
    my @positions = map { $first{refaddr $given[$_]} //= $_ } keys @given;
    return sub (@inputs) {
        my @own = splice @given;
        return $code->(@own && !MXAGIsCapturing() ? @own : @inputs[@positions]);
    };
}

1;

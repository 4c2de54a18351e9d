package AI::MXAutograd::Native;

use v5.24;
use warnings;
use experimental 'signatures';

# The library's functions, and the reading and writing of C values. Not for use outside the distribution.

use Carp           qw(carp croak);
use Exporter       qw(import);
use File::Basename qw(dirname);
use File::Spec;
use FFI::Platypus 2.00;
use FFI::Platypus::Buffer qw(window);
use List::Util            qw(first);

use constant {POINTER_BYTES => length pack('Q'), INT_BYTES => length pack('i'), INT64_BYTES => length pack('q')};
use constant CPU => 1;
use constant SONAME => {MSWin32 => 'libmxautograd.dll', darwin => 'libmxautograd.0.dylib'}->{$^O}
  // 'libmxautograd.so.0';

# Errors and warnings name the caller's line, not ours.
$Carp::Internal{"AI::MXAutograd$_"} = 1    ## no critic (ProhibitPackageVars)
  for q{}, map { "::$_" } qw(
  Arithmetic AutoGrad CachedOp Executor Function Handle Native NDArray NDArray::Index NDArray::Invoke NDArray::Values
  NumPy Operator Optimizer Optimizer::Adam Optimizer::AdamW Optimizer::SGD Symbol
  Batches Callback Debugging Jit Loops Module NDArray::Ranges NN NN::Layer NN::Sequential Transforms Tree
  );

sub bundled_file ($name) {
    my @folders = map { "$_/auto/AI/MXAutograd" } dirname(dirname(dirname __FILE__)), grep { !ref } @INC;
    my $path    = first { -f } map { "$_/$name" } @folders;
    return File::Spec->rel2abs($path
          // croak "$name is not installed with AI::MXAutograd; in a checkout, run `make perl`");
}

my $LIBRARY = length $ENV{MXAUTOGRAD_LIBRARY} ? File::Spec->rel2abs($ENV{MXAUTOGRAD_LIBRARY}) : bundled_file(SONAME);
my $FFI     = FFI::Platypus->new(api => 2, lib => $LIBRARY);
$FFI->find_symbol('MXAGGetStatus')
  or croak "cannot load $LIBRARY as libmxautograd; MXAUTOGRAD_LIBRARY, if it is set, must name that file";

sub library_path () { return $LIBRARY }

# A pointer type takes a reference to a scalar, a reference to an array, or undef for NULL. A `string` also
# takes packed bytes.
my $SIZED_LIST = 'uint32* opaque*';
my $ARRAYS     = 'int string* opaque*';
my $SHAPES     = 'int string* sint64* sint64*';
my $CODES      = 'int string* int*';
my $WORDS      = 'int string* string*';
my $INPUTS     = 'int opaque*';
my $CALLBACK   = 'opaque opaque';
my $OUTPUTS    = 'int* opaque*';
my %FUNCTIONS  = (
    int => {
        MXAGAutogradBackward     => 'int opaque* opaque* int opaque* int opaque*',
        MXAGAutogradSetMode      => 'int int',
        MXAGCallMany             => 'opaque int opaque* int* opaque*',
        MXAGCustomFunctionRecord => 'int opaque* int opaque* int opaque* opaque opaque opaque opaque*',
        MXAGExecutorBind         => "opaque int int $ARRAYS $ARRAYS $WORDS $ARRAYS opaque int opaque*",
        MXAGExecutorSimpleBind => "opaque int int $SHAPES $CODES $WORDS int string* $ARRAYS opaque int opaque* opaque*",
        MXAGFreePreparedOp     => 'opaque',
        MXAGGetStatus          => 'opaque',
        MXAGIsCapturing        => q{},
        MXAGListOpNames        => $SIZED_LIST,
        MXAGIsInGraph          => 'opaque bool*',
        MXAGNDArrayGetItem     => 'opaque int string int opaque*',
        MXAGNDArrayWithItem    => 'opaque int string int opaque double opaque*',
        MXAGNDArraySetItem     => 'opaque int string int opaque double',
        MXAGNDArrayToText      => 'opaque int opaque*',
        MXAGOptimizerBeginStep => 'opaque double* int* opaque*',
        MXAGOptimizerCorrectBias    => 'opaque double double* double*',
        MXAGOptimizerCreate         => 'string int string* opaque*',
        MXAGOptimizerEndStep        => 'opaque int',
        MXAGOptimizerFree           => 'opaque',
        MXAGOptimizerGet            => 'opaque string double*',
        MXAGOptimizerGetRate        => 'opaque double*',
        MXAGOptimizerGetState       => 'opaque int string* int* opaque* opaque*',
        MXAGOptimizerSet            => 'opaque string double',
        MXAGOptimizerSetParameters  => 'opaque int string* opaque*',
        MXAGOptimizerSetGroups      => 'opaque int string* double* double*',
        MXAGOptimizerSetSchedule    => "opaque $WORDS",
        MXAGOptimizerSetState       => 'opaque int string* int string* opaque*',
        MXAGOptimizerStep           => 'opaque int opaque*',
        MXAGOptimizerUpdate         => 'opaque int opaque* double double double int opaque',
        MXAGOptimizerZeroGrad       => 'opaque',
        MXAGPrepareOp               => 'opaque int string* string* int* opaque*',
        MXAGSetWarningHandler       => 'opaque opaque',
        MXAutogradGetSymbol         => 'opaque opaque*',
        MXAutogradMarkVariables     => 'uint32 opaque* uint32* opaque*',
        MXCreateCachedOpEx          => 'opaque int string* string* opaque*',
        MXExecutorBackward          => 'opaque uint32 opaque*',
        MXExecutorForward           => 'opaque int',
        MXExecutorFree              => 'opaque',
        MXExecutorOutputs           => "opaque $SIZED_LIST",
        MXExecutorPrint             => 'opaque opaque*',
        MXFreeCachedOp              => 'opaque',
        MXInvokeCachedOp            => 'opaque int opaque* int* opaque*',
        MXNDArrayAt64               => 'opaque sint64 opaque*',
        MXNDArrayCreateEx64         => 'sint64* int int int int int opaque*',
        MXNDArrayDetach             => 'opaque opaque*',
        MXNDArrayFree               => 'opaque',
        MXNDArrayGetDType           => 'opaque int*',
        MXNDArrayGetGrad            => 'opaque opaque*',
        MXNDArrayGetShapeEx64       => 'opaque int* opaque*',
        MXNDArrayGetStorageType     => 'opaque int*',
        MXNDArrayLoad               => "string $SIZED_LIST $SIZED_LIST",
        MXNDArrayLoadFromRawBytes   => 'string size_t opaque*',
        MXNDArrayReshape64          => 'opaque int sint64* bool opaque*',
        MXNDArraySave               => 'string uint32 opaque* string*',
        MXNDArraySaveRawBytes       => 'opaque size_t* opaque*',
        MXNDArraySlice64            => 'opaque sint64 sint64 opaque*',
        MXNDArraySyncCopyFromCPU    => 'opaque string size_t',
        MXNDArraySyncCopyToCPU      => 'opaque opaque size_t',
        MXRandomSeed                => 'int',
        MXSetNumOMPThreads          => 'int',
        MXShallowCopyNDArray        => 'opaque opaque*',
        MXSymbolCompose             => 'opaque string uint32 string* opaque*',
        MXSymbolCreateAtomicSymbol  => 'opaque uint32 string* string* opaque*',
        MXSymbolCreateFromFile      => 'string opaque*',
        MXSymbolCreateFromJSON      => 'string opaque*',
        MXSymbolCreateGroup         => 'uint32 opaque* opaque*',
        MXSymbolCreateVariable      => 'string opaque*',
        MXSymbolFree                => 'opaque',
        MXSymbolGetAtomicSymbolInfo => 'opaque opaque* opaque* uint32* opaque* opaque* opaque* opaque* opaque*',
        MXSymbolGetAttr             => 'opaque string opaque* int*',
        MXSymbolGetInternals        => 'opaque opaque*',
        MXSymbolGetName             => 'opaque opaque* int*',
        MXSymbolGetOutput           => 'opaque uint32 opaque*',
        MXSymbolInferShapeEx64 => 'opaque uint32 string* sint64* sint64* ' . 'size_t* opaque* opaque* ' x 3 . 'int*',
        MXSymbolInferType      => 'opaque uint32 string* int* ' . "$SIZED_LIST " x 3 . 'int*',
        MXSymbolListOutputs    => "opaque $SIZED_LIST",
        MXSymbolSaveToFile     => 'opaque string',
        MXSymbolSaveToJSON     => 'opaque opaque*',
        MXSymbolSetAttr        => 'opaque string string',
        NNGetOpHandle          => 'string opaque*',
        NNSymbolListInputNames => "opaque int $SIZED_LIST",

        # Transforms, loops and finding faults
        MXAGCheckpoint               => "$INPUTS opaque opaque opaque $OUTPUTS",
        MXAGCond                     => "opaque $CALLBACK $CALLBACK $INPUTS $OUTPUTS",
        MXAGForLoop                  => "$CALLBACK $INPUTS sint64 opaque sint64 opaque int $OUTPUTS",
        MXAGGradCheck                => "$INPUTS $CALLBACK int double double double",
        MXAGHessian                  => "$INPUTS $CALLBACK opaque*",
        MXAGJacobian                 => "$INPUTS $CALLBACK int $OUTPUTS",
        MXAGJitCall                  => "opaque sint64 $INPUTS $CALLBACK string* sint64* $OUTPUTS",
        MXAGJitCreate                => 'opaque*',
        MXAGJitForget                => 'opaque sint64',
        MXAGJitFree                  => 'opaque',
        MXAGJvp                      => "$INPUTS opaque* $CALLBACK $OUTPUTS opaque*",
        MXAGScan                     => "$CALLBACK $INPUTS int sint64 int $OUTPUTS",
        MXAGSetAnomalyMode           => 'int',
        MXAGVmap                     => "$INPUTS opaque $CALLBACK opaque $OUTPUTS",
        MXAGWhileLoop                => "$CALLBACK $CALLBACK $INPUTS $OUTPUTS",
        MXAggregateProfileStatsPrint => 'opaque* int',
        MXDumpProfile                => 'int',
        MXSetProfilerConfig          => $WORDS,
        MXSetProfilerState           => 'int',

        # Data iterators
        MXAGDataIterCreateFromArrays => "$INPUTS $WORDS opaque*",
        MXAGDataIterGetArrays        => "opaque $OUTPUTS",
        MXAGDataIterGetLength        => 'opaque sint64*',
        MXDataIterBeforeFirst        => 'opaque',
        MXDataIterCreateIter         => "opaque $WORDS opaque*",
        MXDataIterFree               => 'opaque',
        MXDataIterGetIndex           => 'opaque opaque* uint64*',
        MXDataIterGetIterInfo        => 'opaque opaque* opaque* uint32* opaque* opaque* opaque*',
        MXDataIterGetPadNum          => 'opaque int*',
        MXDataIterNext               => 'opaque int*',
        MXListDataIters              => $SIZED_LIST,

        # Modules
        MXAGGetLayerInfo         => 'string opaque* int* opaque* int* int* opaque* int*',
        MXAGListLayers           => $OUTPUTS,
        MXAGModuleCall           => "opaque $ARRAYS $INPUTS $OUTPUTS",
        MXAGModuleCreate         => "string $WORDS opaque* $OUTPUTS",
        MXAGModuleExport         => "opaque string int $ARRAYS $CALLBACK",
        MXAGModuleFree           => 'opaque',
        MXAGModuleFreeze         => 'opaque string int',
        MXAGModuleIsTraining     => 'opaque int*',
        MXAGModuleListArrays     => 'opaque int* opaque* opaque* opaque*',
        MXAGModuleListInputs     => "opaque $OUTPUTS",
        MXAGModuleLoad           => 'opaque string int opaque*',
        MXAGModuleLoadArrays     => "opaque $ARRAYS int opaque*",
        MXAGModuleLoadCheckpoint => "string int int string* int string* opaque* $OUTPUTS",
        MXAGModuleSave           => 'opaque string',
        MXAGModuleSetMembers     => "opaque $ARRAYS $ARRAYS",
        MXAGModuleSetMode        => 'opaque int',
        MXAGModuleSummary        => 'opaque opaque*',
    },
    opaque => {
        MXAGBinary           => 'opaque opaque opaque',
        MXAGCall             => 'opaque opaque opaque opaque opaque',
        MXAGIntegerScalar    => 'opaque opaque sint64',
        MXAGKeptWarningCount => q{},
        MXAGScalar           => 'opaque opaque double',
        MXAGUnary            => 'opaque opaque',
    },
    string => {MXAGTakeWarning => q{}, MXGetLastError => q{}},
);
for my $result (keys %FUNCTIONS) {
    $FFI->attach($_ => [split q{ }, $FUNCTIONS{$result}{$_}] => $result) for keys $FUNCTIONS{$result}->%*;
}

our @EXPORT_OK = (
    (map { keys $_->%* } values %FUNCTIONS),
    qw(
      CPU INT_BYTES INT64_BYTES POINTER_BYTES address_of_closure at_end c_path c_text check checked_options
      fail_callback peek pointers_at raise relay_warning text_at texts_at $WARNINGS_KEPT $WARNINGS_SEEN
    )
);
our %EXPORT_TAGS = (all => \@EXPORT_OK);

# The handler serves the whole process, but a Perl closure may only run in the thread that made it.
MXAGSetWarningHandler($FFI->find_symbol('MXAGKeepWarning'), undef);

# The first is the library's own counter, so comparing the two finds a new warning without the cost of a call.
our ($WARNINGS_KEPT, $WARNINGS_SEEN) = (undef, q{});    ## no critic (ProhibitPackageVars)
window($WARNINGS_KEPT, MXAGKeptWarningCount(), length pack 'L');

# A die must not unwind C frames. A callback leaves its exception here, for the call that then fails.
my @callback_errors;

sub fail_callback ($error) {
    @callback_errors = ($error);
    return -1;
}

sub _decoded ($text) {
    utf8::decode($text);
    return $text;
}

sub relay_warning () {
    $WARNINGS_SEEN = $WARNINGS_KEPT;
    my $warning = MXAGTakeWarning();
    carp _decoded($warning) if defined $warning;
    return;
}

sub raise () {
    MXAGTakeWarning();                                 # it was about a result that never came
    die shift @callback_errors if @callback_errors;    ## no critic (RequireCarping)
    croak _decoded(MXGetLastError());
}

sub check ($status) {
    raise()         if $status;
    relay_warning() if $WARNINGS_KEPT ne $WARNINGS_SEEN;
    return;
}

# The given options over their defaults, which also say what is allowed.
sub checked_options ($caller, $given, %defaults) {
    for my $name (grep { !exists $defaults{$_} } sort keys $given->%*) {
        croak "$caller: unknown option '$name'; expected one of: " . join ', ', sort keys %defaults;
    }
    return {%defaults, $given->%*};
}

package AI::MXAutograd::Native::Guard {
    sub CLONE_SKIP (@)  { return 1 }
    sub DESTROY ($self) { return $self->[0]->($self->@[1 .. $self->$#*]) }
}

# Takes a function and its arguments, and calls it when the result goes out of scope, even through a die.
sub at_end (@call) { return bless \@call, 'AI::MXAutograd::Native::Guard' }

# A new thread's copy of a closure would free the original's C function when that thread ends.
package AI::MXAutograd::Native::Unshared {
    sub CLONE_SKIP (@) { return 1 }
}

# The address of a C function that calls $code, and the object that keeps it valid.
sub address_of_closure ($type, $code) {
    my $closure = $FFI->closure($code);
    return $FFI->cast($type => 'opaque', $closure), bless [$closure], 'AI::MXAutograd::Native::Unshared';
}

sub c_path ($path) {
    croak 'expected a string, got undef'                   if !defined $path;
    croak 'expected a string without NUL characters in it' if index($path, "\0") >= 0;
    return "$path";
}

sub c_text ($text) {
    utf8::encode(my $bytes = c_path($text));
    return $bytes;
}

sub peek ($address, $bytes) { return $bytes > 0 ? unpack "P$bytes", pack 'Q', $address : q{} }

sub pointers_at ($address, $count) { return unpack 'Q*', peek($address, $count * POINTER_BYTES) }

sub text_at ($address) { return _decoded(unpack('p', pack 'Q', $address // 0) // q{}) }

sub texts_at ($address, $count) {
    return map { text_at($_) } pointers_at($address, $count);
}

1;

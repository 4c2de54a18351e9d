use v5.24;
use warnings;

use Config qw(%Config);
use ExtUtils::MakeMaker 6.64;
use File::Find qw(find);

my $library = {linux => 'libmxautograd.so.0', darwin => 'libmxautograd.0.dylib', MSWin32 => 'libmxautograd.dll'}->{$^O};
die "OS unsupported: the library needs Linux, macOS or Windows, and a 64-bit Perl\n"
  if !$library || $Config{ptrsize} != 8;

# The library's source is under native/ in the tarball, and two levels up in a checkout.
my $native = -d 'native' ? 'native' : '../..';

my %modules;
find({no_chdir => 1, wanted => sub { $modules{$_} = s{\Alib}{\$(INST_LIB)}r if /\.pm\z/ }}, 'lib');

WriteMakefile(
    NAME             => 'AI::MXAutograd',
    VERSION_FROM     => 'lib/AI/MXAutograd.pm',
    ABSTRACT_FROM    => 'lib/AI/MXAutograd.pm',
    AUTHOR           => 'The mxautograd authors',
    LICENSE          => 'apache_2_0',
    MIN_PERL_VERSION => '5.024',
    PREREQ_PM        => {'FFI::Platypus' => '2.00'},
    META_MERGE       => {
        'meta-spec' => {version   => 2},
        prereqs     => {runtime   => {suggests => {PDL => 0}}},
        no_index    => {directory => [qw(examples native)]},
    },
    PM    => \%modules,
    DIR   => [],
    clean => {FILES => 'native/build'},
);

# Windows' shell cannot set a variable for one command, and its Perl comes with a gcc but no cc.
sub MY::postamble {
    my $make = $^O eq 'MSWin32' ? '$(MAKE) CC=gcc' : 'MAKEFLAGS= MAKELEVEL=0 $(MAKE)';
    return <<"MAKE";
pure_all :: bundled_library

.PHONY: bundled_library
bundled_library :
\t$make -C $native library
\t\$(MKPATH) \$(INST_ARCHAUTODIR)
\t\$(CP) $native/build/$library $native/capi/include/mxautograd.h \$(INST_ARCHAUTODIR)
MAKE
}

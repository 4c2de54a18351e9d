# What depends on the system that CC compiles for: the folders of base/os/, the library's names and how it is linked.
ifndef CC_MACHINE
CC_MACHINE := $(shell $(CC) -dumpmachine)
endif
SYSTEM := $(if $(findstring mingw,$(CC_MACHINE))$(findstring windows,$(CC_MACHINE)),windows,$(if \
	$(findstring darwin,$(CC_MACHINE))$(findstring macos,$(CC_MACHINE)),macos,linux))

# SONAME is the file that programs load. On Windows "mxautograd.dll" would be the C# assembly, MxAutograd.dll.
SONAME_linux := libmxautograd.so.0
SONAME_macos := libmxautograd.0.dylib
SONAME_windows := libmxautograd.dll
SONAME := $(SONAME_$(SYSTEM))
# A shared library's suffix, and that of the file which -lmxautograd finds.
SHARED_linux := so
SHARED_macos := dylib
SHARED_windows := dll
LINKED_SUFFIX := $(if $(filter windows,$(SYSTEM)),dll.a,$(SHARED_$(SYSTEM)))

OS_FOLDERS := $(if $(filter windows,$(SYSTEM)),,posix) $(SYSTEM)

CODEGEN_linux := -fPIC -fvisibility=hidden -pthread
CODEGEN_macos := $(CODEGEN_linux)
# MinGW's GCC spills AVX registers with aligned moves, to a stack that it aligns to 16 bytes only (GCC bug 54412), so
# its assembler is told to use unaligned ones. It also checks formats against a printf() that the library does not call.
CODEGEN_windows := $(if $(findstring mingw,$(CC_MACHINE)),-Xassembler -muse-unaligned-vector-move -Wno-format)

# Worker threads and thread-exit hooks point into the library, so it must never be unloaded. Linux needs `nodelete` for
# that, macOS keeps every library with thread-local variables, and on Windows the library pins itself.
EXPORTS_linux := capi/exports.map
EXPORTS_macos :=
EXPORTS_windows := $(BUILD)/exports.def
LINK_linux := -shared -pthread -Wl,-soname,$(SONAME) -Wl,--version-script=$(EXPORTS_linux) -Wl,-z,nodelete
LINK_macos := -dynamiclib -Wl,-install_name,@rpath/$(SONAME) -Wl,-headerpad_max_install_names
# Without this, what MinGW's GCC builds needs that compiler's own DLLs.
STATIC_RUNTIME := $(if $(findstring mingw,$(CC_MACHINE)),-static)
LINK_windows := -shared $(EXPORTS_windows) -Wl,--out-implib,$(BUILD)/libmxautograd.dll.a $(STATIC_RUNTIME)
LIBS_linux := -lm
LIBS_macos :=
LIBS_windows := -ladvapi32 -lntdll

# Lets a program or a module find the library in its own folder, as Windows does unasked.
BESIDE_linux := -Wl,-rpath,'$$ORIGIN'
BESIDE_macos := -Wl,-rpath,@loader_path
BESIDE_windows :=

# On Windows a symbolic link needs a privilege.
LINK_FILE := $(if $(filter windows,$(SYSTEM)),cp -p,ln -sf)

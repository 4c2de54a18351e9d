# Linters. A binding adds its own as a prerequisite of `lint`.
C_FILES = $(sort $(shell find capi tests examples bench bindings -name '*.[ch]' -not -path '*/build/*' 2>/dev/null))
# clang-tidy has only this system's headers.
OTHER_SYSTEMS := $(filter-out $(OS_SOURCES),$(wildcard capi/src/base/os/*/*.c))
FILES ?= $(filter-out bindings/% $(OTHER_SYSTEMS),$(filter %.c,$(C_FILES)))

# The analyzer spends many minutes on its default depth and budget of paths.
TIDY_FLAGS := -DISA=baseline -DREAL_BITS=32 -Xclang -analyzer-config -Xclang mode=shallow,max-nodes=3000

.PHONY: lint lint-c-format tidy
lint: lint-c-format tidy ## Run every linter

lint-c-format:
	clang-format --dry-run --Werror $(C_FILES)

tidy: ## Run clang-tidy, on FILES if given
	@printf '%s\n' $(FILES) | xargs -P $(JOBS) -n 1 sh -c \
		'clang-tidy --quiet "$$@" -- $(C_DIALECT) $(TIDY_FLAGS) 2>/dev/null' tidy

# Packages. Each binding adds its own as a prerequisite of `dist`.
.PHONY: dist dist-python
dist: dist-python ## Put the Python wheel and sdist, the Perl tarball and the NuGet package in dist/

# The wheel is built from the sdist, which shows that the sdist is whole. auditwheel gives it its manylinux tag.
dist-python: | $(VENV_PYTHON)
	@$(call require,build auditwheel patchelf)
	@rm -rf $(BUILD)/wheel dist/mxautograd-* && mkdir -p dist
	MAKEFLAGS=-j$(JOBS) $(VENV_PYTHON) -m build --outdir $(BUILD)/wheel
	@mv $(BUILD)/wheel/*.tar.gz dist
	PATH="$(abspath $(dir $(VENV_PYTHON))):$$PATH" $(VENV_PYTHON) -m auditwheel repair --wheel-dir dist $(BUILD)/wheel/*.whl

# Packages for PLATFORMS, cross-built. Each is made in a folder of its own, where the platform tests find it too.
.PHONY: dist-all nuget-all $(ALL_PLATFORMS:%=wheel-%)
dist-all: $(PLATFORMS:%=wheel-%) nuget-all ## Cross-build a wheel for each of PLATFORMS, and one NuGet package for all
	@mkdir -p dist && cp $(PLATFORMS:%=$(CROSS)/%/wheel/*.whl) $(CROSS)/nuget/*.nupkg dist

# Zig calls musl "libc.so". Its loader takes either name, but auditwheel would find glibc's linker script under that one.
name_alpines_libc = $(TOOLS)/packaging/bin/patchelf --replace-needed libc.so \
	libc.musl-$(firstword $(subst -, ,$(call machine_of,$(1)))).so.1

# The stubs are the same on every platform, and only a library that runs here can write them.
$(ALL_PLATFORMS:%=wheel-%): wheel-%: modules-% python-stubs | $(TOOLS)/packaging/bin/auditwheel
	@rm -rf $(CROSS)/$*/wheel && mkdir -p $(CROSS)/$*/wheel && echo "  WHEEL $(call wheel_tag_of,$*)"
	@cp -RL $(CROSS)/$*/package $(CROSS)/$*/wheel/prebuilt
	@$(if $(findstring musl,$*),$(call name_alpines_libc,$*) $(CROSS)/$*/wheel/prebuilt/*.so*)
	@printf '[%s]\n%s = %s\n' build build_base $(CROSS)/$*/wheel  egg_info egg_base $(CROSS)/$*/wheel \
		build_ext prebuilt $(CROSS)/$*/wheel/prebuilt \
		bdist_wheel plat_name $(call wheel_tag_of,$*) > $(CROSS)/$*/wheel/setup.cfg
	@DIST_EXTRA_CONFIG=$(CROSS)/$*/wheel/setup.cfg $(TOOLS)/packaging/bin/pip wheel --quiet --disable-pip-version-check \
		--no-deps --no-build-isolation --wheel-dir $(CROSS)/$*/wheel .

$(TOOLS)/packaging/bin/auditwheel:
	$(PYTHON) -m venv $(TOOLS)/packaging
	$(TOOLS)/packaging/bin/pip install --quiet --disable-pip-version-check 'setuptools>=77' 'auditwheel>=6.4' lief patchelf

# .NET looks for the name without a version.
nuget-all: $(PLATFORMS:%=library-%) csharp
	@rm -rf $(CROSS)/nuget && set -e && for platform in $(PLATFORMS); do \
		folder=$(CROSS)/nuget/runtimes/$$platform/native; mkdir -p $$folder; \
		find $(CROSS)/$$platform/ -maxdepth 1 \( -name '*.so' -o -name '*.dll' -o -name libmxautograd.dylib \) \
			-exec cp -L {} $$folder \; ; \
	done
	@echo "  DOTNET pack" && $(RUN_DOTNET) pack $(CSHARP)/MxAutograd --no-build --output $(CROSS)/nuget $(DOTNET_FLAGS) \
		-p:RuntimesFolder=$(abspath $(CROSS))/nuget/runtimes

# `make IMAGES=system` decodes pictures with the system's libjpeg-turbo and libpng, for clients that lend no codec.
ifeq ($(IMAGES),system)
$(BUILD)/obj/formats/system_codec.o: CPPFLAGS += -DMXAG_SYSTEM_IMAGES $(shell pkg-config --cflags libjpeg libpng)
LDLIBS += $(shell pkg-config --libs libjpeg libpng)
else ifneq ($(IMAGES),)
$(error IMAGES: expected `system` or nothing, got `$(IMAGES)`)
endif

# The stamp's name holds the choice, so changing it rebuilds the one file that depends on it.
$(BUILD)/obj/formats/system_codec.o: $(BUILD)/images-$(IMAGES).stamp
$(BUILD)/images-$(IMAGES).stamp:
	@mkdir -p $(@D) && rm -f $(BUILD)/images-*.stamp && touch $@

.PHONY: test-images
test-images: test-environment ## Run the tests of pictures on a build with IMAGES=system (needs libjpeg-turbo and libpng)
	@$(MAKE) library BUILD=$(BUILD)/images IMAGES=system
	MXAUTOGRAD_LIBRARY=$(abspath $(BUILD)/images/$(SONAME)) \
		$(VENV_PYTHON) -m pytest -q tests/data -m "not lent_codec" $(PYTEST_FLAGS)

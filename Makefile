# `make` builds the library. `make help` lists the other targets, which live in mk/.
VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Make expands a rule's prerequisites as it reads the rule, so what several files of mk/ depend on is set here.
# PYTHON makes the virtual environment; the one in VENV does the rest.
PYTHON ?= python3
VENV ?= .venv
VENV_PYTHON ?= $(VENV)/bin/python
MXNET_PYTHON ?= $(BUILD)/peers/mxnet/bin/python

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(JOBS)
endif
MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
.DEFAULT_GOAL := library

# These define the builds of the library, and come first because the other files of mk/ use their variables.
BUILDS := mk/system.mk mk/library.mk mk/variants.mk mk/platforms.mk
include $(BUILDS)
include $(filter-out $(BUILDS),$(sort $(wildcard mk/*.mk)))

.PHONY: help clean
help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | sort | expand -t 20

clean: ## Remove everything that was built
	rm -rf $(BUILD) dist

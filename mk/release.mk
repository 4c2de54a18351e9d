# What a release promises: its ABI and APIs are recorded as baselines, which later versions must keep.
LIST_API_python = $(VENV_PYTHON) tests/project/api/list_python.py
LIST_API_perl = $(PERL) tests/project/api/list_perl.pl
LIST_API_csharp = env $(call run_csharp,Tests) --api
# $(call api_baseline,check or record,LANGUAGE)
api_baseline = $(RUN_PYTHON) tests/project/api_baseline.py $(1) $(2) $(LIST_API_$(2))

.PHONY: abi-baseline api-baselines
abi-baseline: python ## Record the present ABI as the one that later versions must keep
	@$(RUN_PYTHON) tests/robustness/abi_baseline.py

api-baselines: test-environment perl csharp ## Record the present Python, Perl and C# APIs likewise
	@$(call api_baseline,record,python)
	@$(PERL_ENV); $(PERL_REQUIRE) --install $(PLATYPUS) && $(call api_baseline,record,perl)
	@$(call api_baseline,record,csharp)

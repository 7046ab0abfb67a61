# Runs the fuzzers, on the objects that lib/tests/runs.mk builds with sanitizers.
#
#   make lib-fuzz                    the same few cases each time
#   make lib-fuzz FUZZ_SECONDS=600   new cases for that long each, from a corpus in $(BUILD)/fuzz
#
# A failing input is saved in $(BUILD)/fuzz. The fuzzer replays it when given its path.

fuzz_dags_RUNS := 80
fuzz_gf2n_RUNS := 500
fuzz_hfe_RUNS := 300
fuzz_icepole_RUNS := 3000

$(foreach fuzzer,$(notdir $(CHAR2_FUZZERS)),$(eval $(fuzzer)_LDLIBS = -fsanitize=fuzzer))
fuzz_gf2n_LDLIBS += -lntl -lstdc++
$(CHAR2_FUZZERS:%=$(BUILD)/sanitized/%): $(BUILD)/sanitized/lib/fuzz/input.o
$(BUILD)/sanitized/lib/fuzz/fuzz_gf2n: $(BUILD)/ntl_peer.o

# Operands of memcmp hold addresses, which would steer each run another way.
CHAR2_FUZZ_SHORT = -seed=1 -runs=$(or $($*_RUNS),100) -use_cmp=0 -use_memmem=0
CHAR2_FUZZ_LONG = -max_total_time=$(FUZZ_SECONDS) $(@D)/$*
CHAR2_FUZZ_LOGS := $(CHAR2_FUZZERS:lib/fuzz/%=$(BUILD)/fuzz/%.log)

.PHONY: lib-fuzz
lib-test: lib-fuzz
lib-fuzz: $(CHAR2_FUZZ_LOGS)
$(CHAR2_FUZZ_LOGS): $(BUILD)/fuzz/%.log: $(BUILD)/sanitized/lib/fuzz/% char2-always
	@mkdir -p $(@D)/$*
	$< -artifact_prefix=$(@D)/$*- $(if $(FUZZ_SECONDS),$(CHAR2_FUZZ_LONG),$(CHAR2_FUZZ_SHORT)) \
		2> $@ || { tail -n 60 $@; exit 1; }
	@echo "$*: $$(tail -n 1 $@)"

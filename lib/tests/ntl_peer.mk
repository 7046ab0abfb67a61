# One object, without sanitizers, serves the test and the benchmark.
$(BUILD)/ntl_peer.o: lib/tests/ntl_peer.cpp lib/tests/ntl_peer.h
	@mkdir -p $(@D)
	$(CXX) -O2 -Wall -Wextra -fPIC -Ilib/include -c $< -o $@

$(foreach flavour,release sanitized portable,$(BUILD)/$(flavour)/lib/tests/test_gf2n_ntl) \
$(BUILD)/release/lib/bench/bench_gf2n $(BUILD)/release/lib/bench/bench_roots: $(BUILD)/ntl_peer.o

test_gf2n_ntl_LDLIBS = -lntl -lstdc++
bench_gf2n_LDLIBS = -lntl -lstdc++ -lcrypto
bench_roots_LDLIBS = -lntl -lstdc++

bench_gf_complete_LDLIBS = -lgf_complete

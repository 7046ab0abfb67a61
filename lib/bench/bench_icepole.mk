bench_icepole_LDLIBS = -lcrypto

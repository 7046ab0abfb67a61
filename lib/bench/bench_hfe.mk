bench_hfe_LDLIBS = -lm -pthread -Wl,--wrap=malloc,--wrap=calloc,--wrap=free

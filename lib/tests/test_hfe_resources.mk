test_hfe_resources_LDLIBS = -pthread -Wl,--wrap=malloc,--wrap=calloc,--wrap=free,--wrap=getrandom

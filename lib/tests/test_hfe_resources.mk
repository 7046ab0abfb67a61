# Lazy binding would spill registers on the stack that the test compares.
test_hfe_resources_LDLIBS = -pthread -Wl,-z,now -Wl,--wrap=malloc,--wrap=calloc,--wrap=free,--wrap=getrandom

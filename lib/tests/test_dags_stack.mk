test_dags_stack_LDLIBS = -pthread -Wl,--wrap=malloc,--wrap=calloc,--wrap=free

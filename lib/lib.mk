# Builds, installs and benchmarks char2. Paths are relative to the repository's root.
# lib/tests/runs.mk runs the tests, and lib/fuzz/runs.mk the fuzzers.
#
# Sources and programs are found by wildcard. A program that needs more libraries names them in a
# .mk file beside its source, as `test_NAME_LDLIBS = ...` or `bench_NAME_LDLIBS = ...`.

BUILD ?= build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

CHAR2_VERSION := $(shell sed -n 's/^.define CHAR2_VERSION "\(.*\)"/\1/p' lib/include/char2/common.h)
CHAR2_SONAME := libchar2.so.$(basename $(CHAR2_VERSION))
CHAR2_SOURCES := $(wildcard lib/src/*/*.c)
CHAR2_SPECS := $(wildcard proofs/spec/*.c)
CHAR2_TESTS := $(basename $(wildcard lib/tests/test_*.c))
CHAR2_BENCHES := $(basename $(wildcard lib/bench/bench_*.c))
CHAR2_FUZZERS := $(basename $(wildcard lib/fuzz/fuzz_*.c))
CHAR2_PROGRAMS := $(CHAR2_TESTS) $(CHAR2_BENCHES) $(CHAR2_FUZZERS)
CHAR2_FLAGS = -std=c11 -Wall -Wextra -Ilib/include $(CPPFLAGS)
CHAR2_SHARED := -fPIC -fvisibility=hidden -fno-semantic-interposition

.PHONY: lib install lib-bench char2-always
lib: $(BUILD)/libchar2.a $(BUILD)/libchar2.so
char2-always:

# One flavour of the build: $(1) is its directory under $(BUILD), and $(2) its compiler with flags.
# The file `command` changes only when those do, and then everything is rebuilt.
define char2_flavour
$(BUILD)/$(1)/command: export CHAR2_COMMAND = $(2) $$(LDFLAGS)
$(BUILD)/$(1)/command: char2-always
	@mkdir -p $$(@D)
	@printf '%s\n' "$$$$CHAR2_COMMAND" | cmp -s - $$@ || printf '%s\n' "$$$$CHAR2_COMMAND" > $$@

$(BUILD)/$(1)/%.o: %.c $(BUILD)/$(1)/command
	@mkdir -p $$(@D)
	$(2) -MMD -MP -c $$< -o $$@

# From an archive, a program takes only what it calls.
$(BUILD)/$(1)/with_specs.a: $(patsubst %.c,$(BUILD)/$(1)/%.o,$(CHAR2_SOURCES) $(CHAR2_SPECS))
	@rm -f $$@
	@$$(AR) qcs $$@ $$^

$(addprefix $(BUILD)/$(1)/,$(CHAR2_PROGRAMS)): %: %.o $(BUILD)/$(1)/with_specs.a \
		$(BUILD)/$(1)/lib/tests/support.o $(BUILD)/$(1)/lib/tests/conditions.o
	$(2) $$(LDFLAGS) $$(filter %.o,$$^) $$(filter %.a,$$^) $$($$(@F)_LDLIBS) -o $$@

-include $(wildcard $(BUILD)/$(1)/*/*/*.d $(BUILD)/$(1)/*/*/*/*.d)
endef

$(eval $(call char2_flavour,release,$$(CC) $$(CHAR2_FLAGS) $$(CFLAGS) $$(CHAR2_SHARED)))

CHAR2_OBJECTS := $(CHAR2_SOURCES:%.c=$(BUILD)/release/%.o)

$(BUILD)/libchar2.a: $(CHAR2_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/libchar2.so: $(CHAR2_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(CHAR2_SONAME) $^ -o $@
	ln -sf libchar2.so $(BUILD)/$(CHAR2_SONAME)

# pkg-config splits a path at a bare space.
char2_escaped = $(subst $() ,\ ,$(1))

install: lib
	install -d "$(DESTDIR)$(INCLUDEDIR)/char2" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 lib/include/char2.h "$(DESTDIR)$(INCLUDEDIR)"
	install -m 644 lib/include/char2/*.h "$(DESTDIR)$(INCLUDEDIR)/char2"
	install -m 644 $(BUILD)/libchar2.a "$(DESTDIR)$(LIBDIR)"
	install -m 755 $(BUILD)/libchar2.so "$(DESTDIR)$(LIBDIR)/$(CHAR2_SONAME)"
	ln -sf $(CHAR2_SONAME) "$(DESTDIR)$(LIBDIR)/libchar2.so"
	printf '%s\n' 'libdir=$(call char2_escaped,$(LIBDIR))' \
		'includedir=$(call char2_escaped,$(INCLUDEDIR))' '' 'Name: char2' \
		'Description: Constant-time cryptography in characteristic two' \
		'Version: $(CHAR2_VERSION)' 'Libs: -L$${libdir} -lchar2' \
		'Cflags: $(strip -I$${includedir} $(filter -DCHAR2_PORTABLE,$(CPPFLAGS) $(CFLAGS)))' \
		> "$(DESTDIR)$(LIBDIR)/pkgconfig/char2.pc"

# One after another even under -j, so that they do not disturb each other.
lib-bench: $(CHAR2_BENCHES:%=$(BUILD)/release/%)
	@for bench in $^; do $$bench || exit; done

include $(wildcard lib/tests/*.mk lib/fuzz/*.mk lib/bench/*.mk)

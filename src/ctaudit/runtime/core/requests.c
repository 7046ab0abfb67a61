/* Memcheck's client requests. Every engine honours the marks, and gives Memcheck's answers. */
#include "../runtime.h"

enum { MARKS = 256 };

/* The latest marks, for the requests that ask whether bytes are secret. Unlike the trackers and the
 * provers, a plain run does not know what was computed from them. */
static struct {
    uintptr_t start;
    size_t size;
    bool is_secret;
} marks[MARKS];
static size_t mark_count;

void ctaudit_remember_mark(const volatile void *bytes, size_t size, bool is_secret) {
    size_t slot = mark_count++ % MARKS;
    marks[slot].start = (uintptr_t)bytes;
    marks[slot].size = size;
    marks[slot].is_secret = is_secret;
}

static uint8_t secret_bits(uintptr_t address) {
    if (ctaudit_current_mode->secret_bits) return ctaudit_current_mode->secret_bits(address);
    for (size_t age = 1; age <= MARKS && age <= mark_count; age++) {
        size_t slot = (mark_count - age) % MARKS;
        if (address - marks[slot].start < marks[slot].size) return marks[slot].is_secret ? 0xff : 0;
    }
    return 0;
}

static uintptr_t first_secret_byte(uintptr_t start, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (secret_bits(start + i)) return start + i;
    return 0;
}

uintptr_t ctaudit_serve_request(const uintptr_t words[6], uintptr_t fallback, uintptr_t place) {
    switch (words[0]) {
    case CTAUDIT_RUNNING_ON_VALGRIND:
        return 1;
    case CTAUDIT_MAKE_MEM_UNDEFINED:
        ctaudit_classify_named((void *)words[1], words[2], "VALGRIND_MAKE_MEM_UNDEFINED");
        return CTAUDIT_MEMCHECK_DONE;
    case CTAUDIT_MAKE_MEM_DEFINED:
    case CTAUDIT_MAKE_MEM_DEFINED_IF_ADDRESSABLE:
        ctaudit_declassify_at((void *)words[1], words[2], place);
        return CTAUDIT_MEMCHECK_DONE;
    case CTAUDIT_MAKE_MEM_NOACCESS: /* Memcheck would forget that the bytes are secret. */
        return CTAUDIT_MEMCHECK_DONE;
    case CTAUDIT_CHECK_MEM_IS_DEFINED:
        return first_secret_byte(words[1], words[2]);
    case CTAUDIT_GET_VBITS:
        for (size_t i = 0; i < words[3]; i++) ((uint8_t *)words[2])[i] = secret_bits(words[1] + i);
        return 1;
    case CTAUDIT_SET_VBITS:
        ctaudit_fail("uses VALGRIND_SET_VBITS", "mark whole bytes, with MAKE_MEM_UNDEFINED");
    case CTAUDIT_CHANGE_ERROR_DISABLEMENT: /* Only a baseline may silence a finding. */
        return fallback;
    case CTAUDIT_DISABLE_ADDRESS_ERRORS:
    case CTAUDIT_ENABLE_ADDRESS_ERRORS:
        return 1;
    default:
        return ctaudit_valgrind_call(words, fallback);
    }
}

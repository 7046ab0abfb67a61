/* Secrets as undefined bytes under Valgrind's Memcheck, after Adam Langley's ctgrind. */
#include "shadow.h"

static void taint(void *bytes, size_t size) {
    ctaudit_valgrind_request(CTAUDIT_MAKE_MEM_UNDEFINED, (uintptr_t)bytes, size);
}

static void untaint(void *bytes, size_t size) {
    ctaudit_valgrind_request(CTAUDIT_MAKE_MEM_DEFINED, (uintptr_t)bytes, size);
}

static void listen(bool on) {
    ctaudit_valgrind_request(CTAUDIT_CHANGE_ERROR_DISABLEMENT, on ? (uintptr_t)-1 : 1, 0);
}

static uint64_t alarm_count(void) {
    return ctaudit_valgrind_request(CTAUDIT_COUNT_ERRORS, 0, 0);
}

static uint8_t secret_bits(uintptr_t address) {
    uint8_t bits = 0;
    const uintptr_t words[6] = {CTAUDIT_GET_VBITS, address, (uintptr_t)&bits, sizeof bits};
    ctaudit_valgrind_call(words, 0);
    return bits;
}

static void drive(void) {
    static const ctaudit_tracker memcheck = {taint, untaint, listen, alarm_count};
    ctaudit_shadow_drive(&memcheck);
}

CTAUDIT_MODE(.name = "taint", .drive = drive, .secret_bits = secret_bits, CTAUDIT_SHADOW_HOOKS)

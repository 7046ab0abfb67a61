/* Makes entropy secret. The sanitizer's interceptors would displace those of ../entropy.c, so the
 * program is linked with --wrap. Code under test may still bring its own. */
#include "msan.h"

#include <sys/types.h>

ssize_t linked_getrandom(void *bytes, size_t size, unsigned flags) __asm__("__real_getrandom");
ssize_t ctaudit_getrandom(void *bytes, size_t size, unsigned flags) __asm__("__wrap_getrandom");
int linked_getentropy(void *bytes, size_t size) __asm__("__real_getentropy");
int ctaudit_getentropy(void *bytes, size_t size) __asm__("__wrap_getentropy");
uint32_t linked_arc4random(void) __asm__("__real_arc4random");
uint32_t ctaudit_arc4random(void) __asm__("__wrap_arc4random");

ssize_t ctaudit_getrandom(void *bytes, size_t size, unsigned flags) {
    if (ctaudit_is_instrumented((uintptr_t)linked_getrandom))
        return linked_getrandom(bytes, size, flags);
    ctaudit_draw(bytes, size, "getrandom()");
    return (ssize_t)size;
}

int ctaudit_getentropy(void *bytes, size_t size) {
    bool is_own = ctaudit_is_instrumented((uintptr_t)linked_getentropy);
    int status = linked_getentropy(bytes, size);
    if (status == 0 && !is_own) ctaudit_draw(bytes, size, "getentropy()");
    return status;
}

static uint64_t secret_result(const char *name) {
    uint64_t word = 0;
    ctaudit_draw(&word, sizeof word, name);
    ctaudit_result_taint[0] = __msan_test_shadow(&word, sizeof word) < 0 ? 0 : UINT64_MAX;
    return word;
}

uint32_t ctaudit_arc4random(void) {
    if (ctaudit_is_instrumented((uintptr_t)linked_arc4random)) return linked_arc4random();
    return (uint32_t)secret_result("arc4random()");
}

/* Replaces the rdrand and rdseed intrinsics. */
uint64_t ctaudit_msan_random(void) {
    return secret_result("rdrand");
}

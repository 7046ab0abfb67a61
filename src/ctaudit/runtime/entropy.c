/* Replaces the C library's entropy calls, so that a key that the code draws itself is secret.
 * The definitions are weak: code under test may bring its own. */
#include "runtime.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/types.h>

#define REPLACEMENT __attribute__((weak, visibility("default")))

REPLACEMENT ssize_t getrandom(void *bytes, size_t size, unsigned flags) {
    (void)flags;
    ctaudit_random_named(bytes, size, "getrandom()");
    return (ssize_t)size;
}

REPLACEMENT int getentropy(void *bytes, size_t size) {
    if (size > 256) {
        errno = EIO;
        return -1;
    }
    ctaudit_random_named(bytes, size, "getentropy()");
    return 0;
}

REPLACEMENT void arc4random_buf(void *bytes, size_t size) {
    ctaudit_random_named(bytes, size, "arc4random_buf()");
}

REPLACEMENT uint32_t arc4random(void) {
    uint32_t word = 0;
    ctaudit_random_named(&word, sizeof word, "arc4random()");
    return word;
}

/* Code that predates the wrappers above asks for getrandom by number. */
REPLACEMENT long syscall(long number, ...) {
    long argument[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(argument); i++) argument[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_getrandom) return getrandom((void *)argument[0], (size_t)argument[1], 0);

    register long fourth __asm__("r10") = argument[3];
    register long fifth __asm__("r8") = argument[4];
    register long sixth __asm__("r9") = argument[5];
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(argument[0]), "S"(argument[1]), "d"(argument[2]), "r"(fourth),
                           "r"(fifth), "r"(sixth)
                         : "rcx", "r11", "memory");
    if (number < 0 && number > -4096) {
        errno = (int)-number;
        return -1;
    }
    return number;
}

/* Replaces the C library's ways to entropy, so that a key that the code draws itself is secret.
 * The definitions are weak: code under test may bring its own. */
#include "../runtime.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#define REPLACEMENT __attribute__((weak, visibility("default")))

enum { MEMORY_DEVICES = 1, DEV_RANDOM = 8, DEV_URANDOM = 9 };

bool ctaudit_is_drawing;

void ctaudit_draw(void *bytes, size_t size, const char *source) {
    ctaudit_is_drawing = true;
    ctaudit_random_named(bytes, size, source);
    ctaudit_is_drawing = false;
}

long ctaudit_system_call(long number, const long argument[6]) {
    register long fourth __asm__("r10") = argument[3];
    register long fifth __asm__("r8") = argument[4];
    register long sixth __asm__("r9") = argument[5];
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(argument[0]), "S"(argument[1]), "d"(argument[2]), "r"(fourth),
                           "r"(fifth), "r"(sixth)
                         : "rcx", "r11", "memory");
    return number;
}

/* The kernel is asked, so that it does not matter how or under which name the file was opened. */
static const char *random_device(long file) {
    struct stat status = {0};
    if (ctaudit_system_call(SYS_fstat, (const long[6]){file, (long)&status}) != 0) return NULL;
    if (!S_ISCHR(status.st_mode)) return NULL;
    if (status.st_rdev == makedev(MEMORY_DEVICES, DEV_RANDOM)) return "/dev/random";
    return status.st_rdev == makedev(MEMORY_DEVICES, DEV_URANDOM) ? "/dev/urandom" : NULL;
}

static long draw_into(const struct iovec *parts, long count, const char *source) {
    size_t total = 0;
    for (; count > 0; count--, parts++) {
        ctaudit_draw(parts->iov_base, parts->iov_len, source);
        total += parts->iov_len;
    }
    return (long)total;
}

static long call_or_draw(long number, const long argument[6]) {
    if (number == SYS_getrandom)
        return draw_into(&(struct iovec){(void *)argument[0], argument[1]}, 1, "getrandom()");
    bool is_plain = number == SYS_read || number == SYS_pread64;
    bool is_scattered = number == SYS_readv || number == SYS_preadv;
    const char *device = is_plain || is_scattered ? random_device(argument[0]) : NULL;
    if (device && is_plain)
        return draw_into(&(struct iovec){(void *)argument[1], argument[2]}, 1, device);
    if (device) return draw_into((const struct iovec *)argument[1], argument[2], device);
    long result = ctaudit_system_call(number, argument);
    if (result >= 0 || result <= -4096) return result;
    errno = (int)-result;
    return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
REPLACEMENT ssize_t getrandom(void *bytes, size_t size, unsigned flags) {
    (void)flags;
    ctaudit_draw(bytes, size, "getrandom()");
    return (ssize_t)size;
}

REPLACEMENT int getentropy(void *bytes, size_t size) {
    if (size > 256) {
        errno = EIO;
        return -1;
    }
    ctaudit_draw(bytes, size, "getentropy()");
    return 0;
}

REPLACEMENT void arc4random_buf(void *bytes, size_t size) {
    ctaudit_draw(bytes, size, "arc4random_buf()");
}

REPLACEMENT uint32_t arc4random(void) {
    uint32_t word = 0;
    ctaudit_draw(&word, sizeof word, "arc4random()");
    return word;
}

/* Scaling gives every value below the bound, and has no branch or division to be blamed for. */
REPLACEMENT uint32_t arc4random_uniform(uint32_t bound) {
    uint32_t word = 0;
    ctaudit_draw(&word, sizeof word, "arc4random_uniform()");
    return (uint32_t)((uint64_t)word * bound >> 32);
}

REPLACEMENT ssize_t readv(int file, const struct iovec *parts, int count) {
    return call_or_draw(SYS_readv, (const long[6]){file, (long)parts, count});
}

REPLACEMENT ssize_t preadv(int file, const struct iovec *parts, int count, off_t offset) {
    return call_or_draw(SYS_preadv, (const long[6]){file, (long)parts, count, offset});
}

/* Code that predates the wrappers above asks for getrandom by number. */
REPLACEMENT long syscall(long number, ...) {
    long argument[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(argument); i++) argument[i] = va_arg(list, long);
    va_end(list);
    return call_or_draw(number, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static ssize_t read_or_draw(int file, void *bytes, size_t size) {
    return call_or_draw(SYS_read, (const long[6]){file, (long)bytes, (long)size});
}

static ssize_t pread_or_draw(int file, void *bytes, size_t size, off_t offset) {
    return call_or_draw(SYS_pread64, (const long[6]){file, (long)bytes, (long)size, offset});
}

void libc_read(void) __asm__("__read");
void libc_pread(void) __asm__("__pread64");

/* The C library's streams call its own read, whatever the program defines. So that function itself
 * gets a jump to ours. */
void ctaudit_watch_random_devices(void) {
    ctaudit_divert((uintptr_t)libc_read, (uintptr_t)read_or_draw);
    ctaudit_divert((uintptr_t)libc_pread, (uintptr_t)pread_or_draw);
}

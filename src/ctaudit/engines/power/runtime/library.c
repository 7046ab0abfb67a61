/* The part of a C library that harnesses use. Inside CT_RUN it is judged like any other code. */
#include <ctaudit.h>

/* A program may bring its own. */
#define WEAK __attribute__((weak))
#define WEAK_AS(symbol) __asm__(symbol) WEAK

typedef uint32_t __attribute__((may_alias)) word;
enum { HEAP_BYTES = 1 << 18, HEAP_ALIGNMENT = 8 };

/* By words where it can, as real ones do: bytes would keep neighbouring shares further apart. */
static void copy_upwards(uint8_t *to, const uint8_t *from, size_t size) {
    size_t i = 0;
    if (((uintptr_t)to | (uintptr_t)from) % sizeof(word) == 0) {
        for (; size - i >= sizeof(word); i += sizeof(word)) {
            *(word *)(to + i) = *(const word *)(from + i);
        }
    }
    for (; i < size; i++) to[i] = from[i];
}

WEAK void *memcpy(void *to, const void *from, size_t size) {
    copy_upwards(to, from, size);
    return to;
}

WEAK void *memmove(void *to, const void *from, size_t size) {
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        copy_upwards(to, from, size);
    } else {
        while (size--) ((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    }
    return to;
}

WEAK void *memset(void *to, int byte, size_t size) {
    uint8_t *const bytes = to;
    size_t i = 0;
    if ((uintptr_t)to % sizeof(word) == 0) {
        const word filling = (uint8_t)byte * 0x01010101U;
        for (; size - i >= sizeof(word); i += sizeof(word)) *(word *)(bytes + i) = filling;
    }
    for (; i < size; i++) bytes[i] = (uint8_t)byte;
    return to;
}

WEAK void explicit_bzero(void *to, size_t size) {
    memset(to, 0, size);
}

WEAK int memcmp(const void *left, const void *right, size_t size) {
    for (size_t i = 0; i < size; i++) {
        const int difference = ((const uint8_t *)left)[i] - ((const uint8_t *)right)[i];
        if (difference) return difference;
    }
    return 0;
}

WEAK int strcmp(const char *left, const char *right) {
    while (*left && *left == *right) left++, right++;
    return (uint8_t)*left - (uint8_t)*right;
}

WEAK size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

/* Clang calls these, by the names that Arm's run-time ABI gives them for each alignment. */
#define ABI_FUNCTIONS(n)                                                          \
    void abi_copy##n(void *, const void *, size_t) WEAK_AS("__aeabi_memcpy" #n);  \
    void abi_move##n(void *, const void *, size_t) WEAK_AS("__aeabi_memmove" #n); \
    void abi_set##n(void *, size_t, int) WEAK_AS("__aeabi_memset" #n);            \
    void abi_clear##n(void *, size_t) WEAK_AS("__aeabi_memclr" #n);               \
    void abi_copy##n(void *to, const void *from, size_t size) {                   \
        memcpy(to, from, size);                                                   \
    }                                                                             \
    void abi_move##n(void *to, const void *from, size_t size) {                   \
        memmove(to, from, size);                                                  \
    }                                                                             \
    void abi_set##n(void *to, size_t size, int byte) {                            \
        memset(to, byte, size);                                                   \
    }                                                                             \
    void abi_clear##n(void *to, size_t size) {                                    \
        memset(to, 0, size);                                                      \
    }
ABI_FUNCTIONS()
ABI_FUNCTIONS(4)
ABI_FUNCTIONS(8)

/* Nothing is used twice, so every block starts as zeros. */
WEAK void *malloc(size_t size) {
    static _Alignas(HEAP_ALIGNMENT) uint8_t heap[HEAP_BYTES];
    static size_t used;
    if (size > HEAP_BYTES - used) return NULL;
    void *const block = heap + used;
    used += (size + HEAP_ALIGNMENT - 1) / HEAP_ALIGNMENT * HEAP_ALIGNMENT;
    return block;
}

WEAK void *calloc(size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) return NULL;
    void *const block = malloc(total);
    return block ? memset(block, 0, total) : NULL;
}

WEAK void free(void *block) {
    (void)block;
}

WEAK int printf(const char *format, ...) {
    (void)format;
    return 0;
}

WEAK int puts(const char *text) {
    (void)text;
    return 0;
}

WEAK int putchar(int character) {
    return character;
}

WEAK int getentropy(void *bytes, size_t size) {
    ctaudit_random(bytes, size);
    return 0;
}

WEAK ptrdiff_t getrandom(void *bytes, size_t size, unsigned flags) {
    (void)flags;
    ctaudit_random(bytes, size);
    return (ptrdiff_t)size;
}

WEAK void abort(void) {
    __builtin_trap();
}

/* What newlib's headers make of assert and errno. */
void assertion_failed(void) WEAK_AS("__assert_func");
int *error_number(void) WEAK_AS("__errno");

void assertion_failed(void) {
    __builtin_trap();
}

int *error_number(void) {
    static int number;
    return &number;
}

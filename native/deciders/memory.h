/* Growing arrays that are all freed together. When memory runs out, control jumps to `exhausted`,
 * so that no caller can mistake a half-built result for a finished one. */
#ifndef MEMORY_H
#define MEMORY_H

#include <setjmp.h>
#include <stddef.h>

typedef struct allocation {
    struct allocation *previous, *next;
    void *start;
    size_t size;
} allocation;

typedef struct {
    jmp_buf exhausted;
    allocation *newest;
    size_t used, limit;
} memory;

void *memory_grow(memory *m, void *array, size_t size);
void memory_release(memory *m, void *array);
void memory_release_all(memory *m);

static inline void *memory_reserve(memory *m, void *array, size_t size) {
    return array && ((allocation *)array)[-1].size >= size ? array : memory_grow(m, array, size);
}

/* Makes room for `count` elements in an array that may be null. New elements are zero. */
#define RESERVE(m, array, count) \
    ((array) = memory_reserve(m, array, (size_t)(count) * sizeof *(array)))

#endif

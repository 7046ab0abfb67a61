#include "memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, PAGE = 1 << 12, HUGE_PAGE = 1 << 21 };

void *memory_grow(memory *m, void *array, size_t size) {
    size_t old_size = array ? ((allocation *)array)[-1].size : 0;
    if (size < 2 * old_size) size = 2 * old_size;
    char *start = size <= m->limit - m->used ? calloc(1, sizeof(allocation) + ALIGNMENT + size) : 0;
    if (!start) longjmp(m->exhausted, 1);
#ifdef MADV_HUGEPAGE
    /* Large circuits are walked at random, and would spend their time on small pages. */
    if (size >= 2 * HUGE_PAGE)
        madvise(start + -(uintptr_t)start % PAGE, size - PAGE, MADV_HUGEPAGE);
#endif

    char *grown = start + sizeof(allocation);
    grown += -(uintptr_t)grown % ALIGNMENT;
    allocation *header = (allocation *)grown - 1;
    *header = (allocation){.previous = m->newest, .start = start, .size = size};
    if (m->newest) m->newest->next = header;
    m->newest = header;
    m->used += size;

    if (array) memcpy(grown, array, old_size);
    memory_release(m, array);
    return grown;
}

void memory_release(memory *m, void *array) {
    if (!array) return;
    allocation *header = (allocation *)array - 1;
    if (header->previous) header->previous->next = header->next;
    if (header->next) header->next->previous = header->previous;
    if (header == m->newest) m->newest = header->previous;
    m->used -= header->size;
    free(header->start);
}

void memory_release_all(memory *m) {
    while (m->newest) memory_release(m, m->newest + 1);
}

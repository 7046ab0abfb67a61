/* Cache eviction. While a table is cached, every entry takes the same time to read. */
#include "../modes/timing.h"

#include <cpuid.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE = 64, PAGE = 4096, SWEEP_SIZE = 1 << 16 };

typedef struct {
    const uint8_t **pages;
    size_t count, capacity;
} page_list;

static page_list data, code, stack;
static uint8_t *sweep_buffer;
static bool has_clflushopt;

void ctaudit_pin_heap(void) {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}

static void append(page_list *list, uintptr_t page) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        void *grown = realloc((void *)list->pages, list->capacity * sizeof *list->pages);
        if (!grown) ctaudit_fail("ran out of memory", "");
        list->pages = (const uint8_t **)grown;
    }
    list->pages[list->count++] = (const uint8_t *)page;
}

/* Where the kernel does not say which pages are mapped in, all of them count. */
static void append_touched(page_list *list, uintptr_t start, uintptr_t end, int pagemap) {
    uint64_t entries[64];
    while (start < end) {
        ssize_t got = pread(pagemap, entries, sizeof entries, (off_t)(start / PAGE * 8));
        for (size_t i = 0; i < COUNT_OF(entries) && start < end; i++, start += PAGE)
            if (got < (ssize_t)(8 * (i + 1)) || entries[i] >> 63) append(list, start);
    }
}

static bool is_support(const char *mapping) {
    static const char *const names[] = {"/libc.so",      "/libm.so",  "/libgcc_s.so",
                                        "/libstdc++.so", "/ld-linux", " [v"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(mapping, names[i])) return true;
    return false;
}

void ctaudit_find_pages(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps) ctaudit_fail("cannot read /proc/self/maps", "");
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        char *rest = NULL; /* START-END rwxp ... PATH */
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        page_list *list = rest[3] == 'x' ? &code : &data;
        if (strstr(rest, " [stack]")) list = &stack;
        if (rest[1] == 'r' && !is_support(rest)) append_touched(list, start, end, pagemap);
    }
    free(line);
    (void)fclose(maps);
    if (pagemap >= 0) close(pagemap);

    sweep_buffer = malloc(SWEEP_SIZE);
    if (!sweep_buffer) ctaudit_fail("ran out of memory", "");
    memset(sweep_buffer, 1, SWEEP_SIZE); /* Unwritten pages would all be the same zero page. */
    unsigned a = 0, b = 0, c = 0, d = 0;
    has_clflushopt = __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT);
}

static void load(const volatile uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i += LINE) (void)bytes[i];
}

void ctaudit_load_pages(void) {
    for (size_t i = 0; i < data.count; i++) load(data.pages[i], PAGE);
    for (size_t i = 0; i < stack.count; i++) load(stack.pages[i], PAGE);
}

/* A page has 64 lines, one for each bit of `lines`. */
static void flush(const uint8_t *page, uint64_t lines) {
    for (; lines; lines &= lines - 1) {
        const uint8_t *line = page + LINE * __builtin_ctzll(lines);
        if (has_clflushopt)
            __asm__ __volatile__("clflushopt %0" : : "m"(*line));
        else
            __asm__ __volatile__("clflush %0" : : "m"(*line));
    }
}

/* Flushes each line with probability 2^-halvings. */
static void flush_some(const page_list *list, unsigned halvings, uint64_t *choice) {
    for (size_t i = 0; i < list->count; i++) {
        uint64_t lines = UINT64_MAX;
        for (unsigned j = 0; j < halvings; j++) lines &= ctaudit_next_random(choice);
        flush(list->pages[i], lines);
    }
}

void ctaudit_evict(ctaudit_cache_mode mode, uint64_t choice) {
    switch (mode) {
    case CTAUDIT_WARM:
        break;
    case CTAUDIT_FLUSH:
        flush_some(&code, 0, &choice); /* Assembly often keeps its tables among its code. */
        flush_some(&data, 0, &choice);
        flush_some(&stack, 0, &choice);
        break;
    case CTAUDIT_SWEEP:
        load(sweep_buffer, SWEEP_SIZE);
        break;
    case CTAUDIT_HALF:
        /* Not the stack, whose misses would overlap those of a table and hide them. */
        flush_some(&data, 1, &choice);
        break;
    case CTAUDIT_SPARSE:
        /* With half of the lines gone, a group of parallel look-ups nearly always misses. */
        flush_some(&data, 3, &choice);
        flush_some(&stack, 3, &choice);
        break;
    }
    __asm__ __volatile__("mfence" : : : "memory");
}

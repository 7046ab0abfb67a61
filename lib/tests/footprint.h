/* Measures the stack and the heap that a call uses. A program includes this once, and links with
 * -pthread and with --wrap for malloc, calloc and free. */
#ifndef CHAR2_TESTS_FOOTPRINT_H
#define CHAR2_TESTS_FOOTPRINT_H

#include "support.h"

#include <pthread.h>

enum { STACK_ROOM = 1 << 20, PAINT = 0xa5, MAX_BLOCKS = 64 };

typedef struct {
    size_t stack, heap;   /* The most bytes in use at one time. */
    size_t allocations;   /* Asked for, whether granted or not. */
    size_t left, unwiped; /* Bytes never freed, and blocks freed with data in them. */
} footprint;

static struct {
    void (*run)(void *context);
    void *context;
    int is_running;
    size_t refused;
    footprint seen;
    struct {
        const uint8_t *bytes;
        size_t size;
    } blocks[MAX_BLOCKS];
    uint8_t
        dead_stack[STACK_ROOM]; /* What the call left below its caller, the deepest byte first. */
} probe;

static _Alignas(4096) uint8_t painted_stack[STACK_ROOM];

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

static void *record_block(void *block, size_t size) {
    if (!probe.is_running || !block) return block;
    if (++probe.seen.allocations == probe.refused) {
        __real_free(block);
        return NULL;
    }
    size_t slot = 0;
    while (probe.blocks[slot].bytes) CHECK(++slot < MAX_BLOCKS, "too many blocks");
    probe.blocks[slot].bytes = block;
    probe.blocks[slot].size = size;
    probe.seen.left += size;
    if (probe.seen.left > probe.seen.heap) probe.seen.heap = probe.seen.left;
    return block;
}

void *__wrap_malloc(size_t size) {
    return record_block(__real_malloc(size), size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return record_block(__real_calloc(count, size), count * size);
}

void __wrap_free(void *block) {
    for (size_t slot = 0; slot < MAX_BLOCKS && block && probe.is_running; slot++) {
        if (probe.blocks[slot].bytes != block) continue;
        uint8_t data = 0;
        /* The library keeps a block's size at its start. */
        for (size_t i = sizeof(size_t); i < probe.blocks[slot].size; i++)
            data |= probe.blocks[slot].bytes[i];
        probe.seen.unwiped += data != 0;
        probe.seen.left -= probe.blocks[slot].size;
        probe.blocks[slot].bytes = NULL;
    }
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The copy calls nothing, which would write over what it reads. */
__attribute__((no_sanitize("address", "undefined"))) static void *run_probe(void *unused) {
    const size_t top = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)painted_stack;
    const volatile uint8_t *stack = painted_stack;
    size_t deepest = 0;
    probe.is_running = 1;
    probe.run(probe.context);
    probe.is_running = 0;
    while (stack[deepest] == PAINT) deepest++;
    probe.seen.stack = top - deepest;
    for (size_t i = deepest; i < top; i++) probe.dead_stack[i - deepest] = stack[i];
    return unused;
}

/* Allocation number `refused`, counting from 1, fails. */
static footprint measure_footprint(void (*run)(void *context), void *context, size_t refused) {
    pthread_attr_t attributes;
    pthread_t thread;
    memset(&probe, 0, sizeof probe);
    probe.run = run, probe.context = context, probe.refused = refused;
    memset(painted_stack, PAINT, sizeof painted_stack);
    CHECK(pthread_attr_init(&attributes) == 0 &&
              pthread_attr_setstack(&attributes, painted_stack, sizeof painted_stack) == 0 &&
              pthread_create(&thread, &attributes, run_probe, NULL) == 0 &&
              pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&attributes) == 0,
          "cannot run a thread");
    return probe.seen;
}

#endif

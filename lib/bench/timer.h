/* Times rivals in interleaved rounds, so that load and clock speed touch them alike. */
#ifndef CHAR2_BENCH_TIMER_H
#define CHAR2_BENCH_TIMER_H

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#if defined(__x86_64__) && defined(__GNUC__)
#define TICK_UNIT "TSC ticks (the time-stamp counter's fixed rate, not core cycles)"

static inline uint64_t read_ticks(void) {
    uint32_t low, high;
    __asm__ __volatile__("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}
#else
#define TICK_UNIT "nanoseconds"

static inline uint64_t read_ticks(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
#endif

/* A sample is at least this long, so that reading the clock costs under 1% of it. */
enum { BENCH_ROUNDS = 101, BENCH_SAMPLE_TICKS = 30000 };

typedef struct {
    void (*run)(const void *context);
    const void *context;
    double median; /* The result: ticks for one call. */
    uint64_t calls, samples[BENCH_ROUNDS];
} contestant;

static inline uint64_t take_sample(const contestant *c) {
    c->run(c->context); /* Brings back what the rivals evicted. */
    uint64_t start = read_ticks();
    for (uint64_t i = 0; i < c->calls; i++) c->run(c->context);
    return read_ticks() - start;
}

static inline int compare_samples(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static inline void take_medians(contestant *contestants, size_t count, int rounds) {
    for (contestant *c = contestants; c < contestants + count; c++) {
        qsort(c->samples, (size_t)rounds, sizeof *c->samples, compare_samples);
        uint64_t middle = c->samples[rounds / 2];
        c->median = (double)middle / (double)c->calls;
    }
}

static inline void race(contestant *contestants, size_t count) {
    contestant *const end = contestants + count;
    for (contestant *c = contestants; c < end; c++)
        for (c->calls = 1; take_sample(c) < BENCH_SAMPLE_TICKS;) c->calls *= 2;
    for (int round = 0; round < BENCH_ROUNDS; round++)
        for (contestant *c = contestants; c < end; c++) c->samples[round] = take_sample(c);
    take_medians(contestants, count, BENCH_ROUNDS);
}

/* For calls of a millisecond or more, which need no warming up; at most BENCH_ROUNDS rounds. */
static inline void race_slow(contestant *contestants, size_t count, int rounds) {
    for (int round = 0; round < rounds; round++) {
        for (contestant *c = contestants; c < contestants + count; c++) {
            uint64_t start = read_ticks();
            c->run(c->context);
            c->samples[round] = read_ticks() - start;
            c->calls = 1;
        }
    }
    take_medians(contestants, count, rounds);
}

#endif

/* Times CT_RUN in pairs: once in each class, in an order that a fresh coin chooses.
 * Class 0 has fixed secrets and class 1 uniform ones, unless the target asks for its class.
 *
 * Nothing here may branch on the class or form an address from it. */
#include "timing.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WARM_UP_RUNS = 256, MAX_DECOYED_REGIONS = 8, HEARTBEAT_MS = 50 };
enum { COPIED_BYTES = 512, COPIES = 500 };

/* A value that stays the same from run to run: (stream & keep) | set. */
typedef struct {
    uint64_t seed, stream, keep, set;
} constant;

static constant fixed_secret, fixed_public;
static uint64_t entropy, class_bit, flushed_lines;
/* `elapsed` sums the timed regions, and `enclosed` the same with our preparations for them. */
static uint64_t started, elapsed, entered, enclosed;
static ctaudit_cache_mode cache_mode;
static bool target_chooses, is_measuring, times_set_up, times_copy;
static int64_t decoy_pairs;
static size_t regions;

static constant constant_option(const char *key) {
    const char *name = ctaudit_option_text(key, "zeros");
    return (constant){.seed = ctaudit_next_random(&entropy),
                      .keep = strcmp(name, "arbitrary") == 0 ? UINT64_MAX : 0,
                      .set = strcmp(name, "ones") == 0 ? UINT64_MAX : 0};
}

static ctaudit_cache_mode cache_option(void) {
    static const char *const names[] = {"warm", "flush", "sweep", "half-flush", "sparse-flush"};
    const char *name = ctaudit_option_text("cache", "warm");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) return (ctaudit_cache_mode)i;
    ctaudit_fail("the runtime does not know cache mode", name);
}

/* Writes the constant, or uniform bits where `uniform` is set, by the same steps either way. */
static void blend(uint8_t *bytes, size_t size, constant *source, uint64_t uniform) {
    __asm__("" : "+r"(uniform));
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = (ctaudit_next_random(&source->stream) & source->keep) | source->set;
        word ^= (word ^ ctaudit_next_random(&entropy)) & uniform;
        memcpy(bytes + done, &word, size - done < 8 ? size - done : 8);
    }
}

/* Public inputs never change: a uniform `in` would make table[in ^ key] alike in both classes. */
static void fill(void *bytes, size_t size, ctaudit_role role, const char *text) {
    (void)text;
    if (role == CTAUDIT_RANDOM)
        ctaudit_fill_pattern(bytes, size, CTAUDIT_UNIFORM, &entropy);
    else if (role == CTAUDIT_PUBLIC)
        blend(bytes, size, &fixed_public, 0);
    else
        blend(bytes, size, &fixed_secret, 0 - (class_bit | target_chooses));
}

static int choose_class(void) {
    return (int)class_bit;
}

/* A miss in our own way out of CT_RUN would overlap the target's last instructions, and hide them.
 */
static void warm_own_path(void) {
    uint64_t kept_elapsed = elapsed, kept_enclosed = enclosed;
    is_measuring = false;
    ctaudit_run_depth--;
    for (int i = 0; i < 4; i++) ctaudit_run_nothing();
    ctaudit_run_depth++;
    is_measuring = true;
    elapsed = kept_elapsed;
    enclosed = kept_enclosed;
}

static void begin(void) {
    if (is_measuring) {
        entered = ctaudit_ticks();
        if (decoy_pairs && regions++ < MAX_DECOYED_REGIONS) {
            ctaudit_run_decoy();
            ctaudit_load_pages();
        }
        ctaudit_evict(cache_mode, flushed_lines);
        warm_own_path();
    }
    started = ctaudit_ticks();
}

static void end(void) {
    uint64_t now = ctaudit_ticks();
    elapsed += now - started;
    enclosed += now - entered;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Stands in for the target, to show how far the data alone moves this CPU's clock. */
static uint64_t time_copy(void) {
    static _Alignas(64) uint8_t from[COPIED_BYTES], to[COPIED_BYTES];
    size_t size = sizeof from;
    fill(from, size, CTAUDIT_SECRET, "");
    uint64_t before = ctaudit_ticks();
    for (int i = 0; i < COPIES; i++) {
        /* An unknown size makes this a call of the C library, which has the widest moves. */
        __asm__ __volatile__("" : "+r"(size) : "r"(from), "r"(to) : "memory");
        memcpy(to, from, size);
    }
    return ctaudit_ticks() - before;
}

static uint64_t run_class(uint64_t bit) {
    static int64_t last_heartbeat;
    if (now_ms() - last_heartbeat > HEARTBEAT_MS) {
        ctaudit_event("ran");
        last_heartbeat = now_ms();
    }
    class_bit = bit;
    fixed_secret.stream = fixed_secret.seed;
    fixed_public.stream = fixed_public.seed;
    if (times_copy) return time_copy();
    elapsed = enclosed = regions = 0;
    uint64_t before = ctaudit_ticks();
    ctaudit_run_target();
    return times_set_up ? ctaudit_ticks() - before - enclosed : elapsed;
}

/* Returns the class that ran first. */
static uint8_t run_pair(uint64_t ticks[2]) {
    uint64_t first = ctaudit_next_random(&entropy) & 1;
    for (uint64_t i = 0; i < 2; i++) ticks[i] = run_class(first ^ i);
    return (uint8_t)first;
}

static void run_unrecorded_pair(void) {
    uint64_t ticks[2];
    run_pair(ticks);
}

static void run_decoy_pairs(void) {
    for (int64_t i = 0; i < decoy_pairs; i++) run_unrecorded_pair();
}

static void warm_up(void) {
    int64_t deadline = now_ms() + HEARTBEAT_MS;
    for (size_t i = 0; i < WARM_UP_RUNS / 2 && now_ms() < deadline; i++) run_unrecorded_pair();
}

/* Takes `pairs` pairs; or, after `soft_ms`, at least `least`; and stops at `hard_ms` regardless. */
static void measure(void) {
    int64_t pairs = ctaudit_option("pairs", 1), least = ctaudit_option("least", 1);
    int64_t soft = ctaudit_option("soft_ms", 0), hard = ctaudit_option("hard_ms", 0);
    int64_t batch = ctaudit_option("batch", 1), count = 0, start = now_ms();
    uint64_t(*ticks)[2] = calloc((size_t)pairs, sizeof *ticks);
    uint8_t *first = calloc((size_t)pairs, 1);
    if (!ticks || !first) ctaudit_fail("ran out of memory", "");
    is_measuring = true;
    for (int64_t spent = 0; count < pairs && spent <= (count < least ? hard : soft); count++) {
        if (count % batch == 0) flushed_lines = ctaudit_next_random(&entropy);
        first[count] = run_pair(ticks[count]);
        spent = now_ms() - start;
        if (spent > hard / 8 && spent * least / (count + 1) > 4 * hard) hard = 0; /* Hopeless. */
    }
    ctaudit_event_begin("pairs");
    ctaudit_event_hex("ticks", ticks, (size_t)count * sizeof *ticks);
    ctaudit_event_hex("first", first, (size_t)count);
    ctaudit_event_end();
    free(ticks);
    free(first);
}

static void drive(void) {
    ctaudit_report_crashes();
    ctaudit_pin_heap();
    entropy = (uint64_t)ctaudit_option("values", 0);
    fixed_secret = constant_option("secret");
    fixed_public = constant_option("public");
    cache_mode = cache_option();
    target_chooses = ctaudit_option("target_chooses", 0);
    decoy_pairs = ctaudit_option("decoy", 0);
    times_set_up = ctaudit_option("set_up", 0);
    times_copy = ctaudit_option("copy", 0);

    entropy = (uint64_t)ctaudit_option("seed", 0);
    if (decoy_pairs) {
        uint64_t own = ctaudit_next_random(&entropy);
        ctaudit_start_decoy(run_decoy_pairs);
        entropy = own; /* The decoy's coins must not be ours. */
    }
    warm_up();
    ctaudit_find_pages();
    measure();
}

CTAUDIT_MODE(.name = "timing", .drive = drive, .fill = fill, .begin = begin, .end = end,
             .choose_class = choose_class, .retire_declassify_traps = true)

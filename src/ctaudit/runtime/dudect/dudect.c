/* Makes a target of each test in a dudect program: of each dudect_init, that is.
 *
 * The program's main runs as far as that test's first dudect_main, and the mode is driven from
 * there. The secret is whatever differs between the inputs that the program prepares, and
 * whatever else it has made of random bytes by then, such as a key. */
#include "../runtime.h"

#include "../../include/compat/dudect.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

/* The tests before the chosen one are told this often that they found nothing. A program that
 * still goes on would do so for ever, so it is told of a leak; if even that fails, it is ended. */
enum { PATIENCE = 1 << 20, MAX_TESTS = 64, POOL_BYTES = 1 << 14, MIN_POOL = 16 };
enum { SHORT_BATCH = 4096 };

static size_t *tests_begun, chosen_test;
static time_t seconds_skipped;
static void (*drive)(void);
static uint64_t entropy;

static size_t chunk_size, pool_size, most_prepared;
/* For each class, pool_size inputs. */
static uint8_t *pools[2];
static uint8_t *chunk, *varies;

static void *allocate(size_t count, size_t size) {
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block) ctaudit_fail("ran out of memory", "");
    return block;
}

__attribute__((weak)) void randombytes(uint8_t *bytes, size_t size) {
    ctaudit_draw(bytes, size, "randombytes()");
}

__attribute__((weak)) uint8_t randombit(void) {
    return ctaudit_next_random(&entropy) & 1;
}

/* Each round of a test seems to take a second, so that one with a time limit ends by itself. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
__attribute__((weak)) int clock_gettime(clockid_t which, struct timespec *now) {
    int status = (int)syscall(SYS_clock_gettime, which, now);
    if (status == 0) now->tv_sec += seconds_skipped;
    return status;
}

static int64_t microseconds(clockid_t which) {
    struct timespec now = {0};
    clock_gettime(which, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((weak)) int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    (void)zone;
    int64_t total = microseconds(CLOCK_REALTIME);
    *now = (struct timeval){total / 1000000, total % 1000000};
    return 0;
}

__attribute__((weak)) time_t time(time_t *copy) {
    time_t now = microseconds(CLOCK_REALTIME) / 1000000;
    if (copy) *copy = now;
    return now;
}

__attribute__((weak)) clock_t clock(void) {
    return microseconds(CLOCK_PROCESS_CPUTIME_ID);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int dudect_init(dudect_ctx_t *context, dudect_config_t *config) {
    context->config = allocate(1, sizeof *config);
    *context->config = *config;
    context->ticks = allocate(config->number_measurements, sizeof(int64_t));
    context->exec_times = allocate(config->number_measurements, sizeof(int64_t));
    context->classes = allocate(config->number_measurements, 1);
    context->input_data = allocate(config->number_measurements, config->chunk_size);
    context->percentiles = allocate(DUDECT_NUMBER_PERCENTILES, sizeof(int64_t));
    for (size_t i = 0; i < DUDECT_TESTS; i++)
        context->ttest_ctxs[i] = allocate(1, sizeof(ttest_ctx_t));
    return 0;
}

int dudect_free(dudect_ctx_t *context) {
    free(context->input_data); /* The rest is small, and the process is short-lived. */
    context->input_data = NULL;
    return 0;
}

static void collect_inputs(dudect_ctx_t *context) {
    size_t counts[2] = {0, 0};
    for (int batch = 0; batch < 8 * MIN_POOL && (counts[0] < MIN_POOL || counts[1] < MIN_POOL);
         batch++) {
        /* Programs ask for a million inputs, at a system call each. Far fewer nearly always do. */
        dudect_config_t config = *context->config;
        if (batch == 0 && config.number_measurements > SHORT_BATCH)
            config.number_measurements = SHORT_BATCH;
        most_prepared = config.number_measurements;
        prepare_inputs(&config, context->input_data, context->classes);
        for (size_t i = 0; i < config.number_measurements; i++) {
            size_t side = context->classes[i] != 0;
            if (counts[side] == pool_size) continue;
            memcpy(pools[side] + counts[side]++ * chunk_size, context->input_data + i * chunk_size,
                   chunk_size);
        }
    }
    pool_size = counts[0] < counts[1] ? counts[0] : counts[1];
    if (pool_size == 0) ctaudit_fail("checks nothing: prepare_inputs makes only one class", "");
}

static size_t pool_capacity(void) {
    return MIN_POOL + POOL_BYTES / chunk_size;
}

static void prepare(dudect_ctx_t *context) {
    chunk_size = context->config->chunk_size;
    if (chunk_size == 0) ctaudit_fail("checks nothing: its chunk_size is 0", "");
    pool_size = pool_capacity();
    for (size_t side = 0; side < 2; side++) pools[side] = allocate(pool_size, chunk_size);
    chunk = context->input_data;
    varies = allocate(chunk_size + 1, 1);
    collect_inputs(context);
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < pool_size * chunk_size; i++)
            varies[i % chunk_size] |= pools[side][i] != pools[0][i % chunk_size];
}

/* The inputs are secret by the rule above, so the copies of early.c must not differ in them. */
static void forget_inputs(dudect_ctx_t *context) {
    for (size_t side = 0; side < 2; side++) memset(pools[side], 0, pool_capacity() * chunk_size);
    memset(context->input_data, 0, most_prepared * chunk_size);
    memset(context->classes, 0, most_prepared);
    memset(varies, 0, chunk_size);
    pool_size = most_prepared = entropy = 0;
}

dudect_state_t dudect_main(dudect_ctx_t *context) {
    /* Each context counts its own, since a program may set several up before it runs one. */
    int64_t rounds = ++context->ticks[0];
    if (rounds == 1 && ++*tests_begun == chosen_test) {
        prepare(context);
        if (ctaudit_is_early_copy()) forget_inputs(context);
        ctaudit_find_early_secrets(__builtin_frame_address(0));
        drive();
    }
    seconds_skipped++;
    if (rounds > PATIENCE + MAX_TESTS || *tests_begun > MAX_TESTS) _exit(0);
    return rounds > PATIENCE ? DUDECT_LEAKAGE_FOUND : DUDECT_NO_LEAKAGE_EVIDENCE_YET;
}

/* Set-up reads an input of each class, so that it leaves no trace of the one that it keeps. */
static CTAUDIT_UNOPTIMISED void ctaudit_run_one_input(size_t unused) {
    (void)unused;
    static size_t turn;
    size_t row = turn % pool_size * chunk_size;
    /* To the prover all rows are alike, and a counter would only make it prove further calls. */
    turn += !ctaudit_is_mode("debug");
    uint8_t mask = (uint8_t)-ctaudit_class(), result = 0;
    for (size_t i = 0; i < chunk_size; i++)
        chunk[i] = pools[0][row + i] ^ ((pools[0][row + i] ^ pools[1][row + i]) & mask);
    for (size_t start = 0, end = 0; end <= chunk_size; end++) {
        if (varies[end]) continue;
        ctaudit_classify_named(chunk + start, end - start, "input_data");
        start = end + 1;
    }
    ctaudit_classify_early_secrets();
    CT_RUN(result = do_one_computation(chunk));
    ctaudit_output(&result, sizeof result);
    ctaudit_output(chunk, chunk_size);
}

static void launch(size_t test, void (*drive_and_end)(void)) {
    static size_t begun;
    tests_begun = &begun;
    chosen_test = test ? test : 1;
    drive = drive_and_end;
    ctaudit_watch_early_secrets();
    ctaudit_classify_early_secrets(); /* What constructors drew goes on into main. */
    ctaudit_call_main();
    ctaudit_fail("its main ended without calling dudect_main", "");
}

static void die_of_fork(void) {
    (void)raise(SIGUSR1);
}

void ctaudit_register_dudect(void) {
    static size_t numbers[MAX_TESTS];
    tests_begun = mmap(NULL, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (tests_begun == MAP_FAILED) ctaudit_fail("ran out of memory", "");
    pid_t probe = ctaudit_fork();
    if (probe == 0) {
        pthread_atfork(die_of_fork, NULL, NULL);
        ctaudit_call_main();
        _exit(0);
    }
    int status = 0;
    waitpid(probe, &status, 0);
    size_t count = *tests_begun;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR1)
        ctaudit_fail("its main forks, and no engine would follow the child", "");
    if (WIFSIGNALED(status)) ctaudit_fail("its main crashed", strsignal(WTERMSIG(status)));
    if (count > MAX_TESTS) ctaudit_fail("has more than 64 dudect tests", "");
    for (size_t i = 0; i < count; i++) numbers[i] = i + 1;
    ctaudit_register_own(CTAUDIT_DUDECT, ctaudit_run_one_input, count > 1 ? numbers : NULL, count,
                         launch);
}

/* Stands in for ctaudit's runtime, and writes down the registers at each step of CT_RUN.
 *
 * Usage: PROGRAM PUBLIC SECRET..., where each word is the seed of an input. Every target runs once
 * for each secret. A run's output is a line with the target's name and its number of steps, and
 * then that many of `struct step`. */
#define _GNU_SOURCE
#include <ctaudit.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MAX_TARGETS = 8, MAX_STEPS = 1 << 20, TRAP_FLAG = 0x100, SEED_ZEROS = 0, SEED_ONES = 1 };

static struct step {
    greg_t registers[REG_RIP + 1];
    uint8_t code[16];
} steps[MAX_STEPS];
static volatile size_t step_count;
static volatile sig_atomic_t is_stepping;

static struct target {
    const char *name;
    void (*body)(size_t);
} targets[MAX_TARGETS];
static size_t target_count;

static uint64_t public_state, secret_state;

static void on_trap(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_EFL] = (registers[REG_EFL] & ~TRAP_FLAG) | (is_stepping ? TRAP_FLAG : 0);
    if (step_count == MAX_STEPS) abort();
    struct step *step = &steps[step_count++];
    memcpy(step->registers, registers, sizeof step->registers);
    memcpy(step->code, (const void *)registers[REG_RIP], sizeof step->code);
}

int ctaudit_run_begin(void) {
    is_stepping = 1;
    __asm__ __volatile__("int3" ::: "memory");
    return 1;
}

void ctaudit_run_end(void) {
    is_stepping = 0;
}

/* Two seeds give all zeros and all ones. The others start a linear congruential generator. */
static void fill(volatile uint8_t *bytes, size_t size, uint64_t *state) {
    for (size_t i = 0; i < size; i++) {
        if (*state > SEED_ONES) *state = *state * 6364136223846793005u + 1442695040888963407u;
        bytes[i] = *state == SEED_ZEROS ? 0 : *state == SEED_ONES ? 0xff : (uint8_t)(*state >> 56);
    }
}

void ctaudit_secret_named(volatile void *bytes, size_t size, const char *text) {
    (void)text;
    fill(bytes, size, &secret_state);
}

void ctaudit_public_named(volatile void *bytes, size_t size, const char *text) {
    (void)text;
    fill(bytes, size, &public_state);
}

/* Runs may be compared only if they agree on what is public, so these bytes are made to agree. */
void ctaudit_declassify(const volatile void *bytes, size_t size) {
    fill((volatile void *)bytes, size, &public_state);
}

void ctaudit_output(const volatile void *bytes, size_t size) {
    (void)bytes, (void)size;
}

void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count) {
    (void)file, (void)line, (void)values;
    if (value_count || target_count == MAX_TARGETS) abort();
    targets[target_count++] = (struct target){name, body};
}

int main(int count, char **words) {
    const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    for (const struct target *target = targets; target < targets + target_count; target++) {
        for (int secret = 2; secret < count; secret++) {
            public_state = strtoull(words[1], NULL, 0);
            secret_state = strtoull(words[secret], NULL, 0);
            step_count = 0;
            target->body(0);
            printf("%s %zu\n", target->name, step_count);
            if (fwrite(steps, sizeof *steps, step_count, stdout) != step_count) return 1;
        }
    }
    return 0;
}

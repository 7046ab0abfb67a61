/* Runs an entry point natively, and prints how the functions of CT_STAND_IN are called.
 * ../calls.py puts the three hooks into the bitcode, and reads the output:
 *
 *     call FUNCTION                      before the lines of the calls that it makes
 *     instead                            before the call that a specification would have been
 *     value NUMBER                       an argument that is no pointer
 *     buffer ADDRESS ALIGNMENT READS WRITES xBYTES      a pointer, with its bytes before the call
 *     return
 *
 * All of it is only a guess at the contracts, which SAW then has to prove. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 6, MOST_BYTES = 1 << 13, DEEPEST = 16 };

typedef void function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

typedef struct {
    uint64_t value, size, alignment;
    int is_pointer, reads, writes;
    uint8_t is_touched[MOST_BYTES], before[MOST_BYTES];
} argument;

static struct {
    argument arguments[MOST_ARGUMENTS];
    uint64_t count;
} frames[DEEPEST];
static int depth;

int ctaudit_traced_entry(const uint8_t *input, size_t size, size_t claims, uint8_t class_bit);

/* In a copy of the process, so that its effects are lost. */
static void call_instead(function *specification, const uint64_t *v) {
    int status = 1;
    puts("instead");
    fflush(stdout);
    if (fork() == 0) {
        specification(v[0], v[1], v[2], v[3], v[4], v[5]);
        _exit(fflush(stdout));
    }
    wait(&status);
    if (status != 0) _exit(1);
}

/* Bit n of `pointers` is set if argument n is one. `specification` is null unless this is a
 * stand-in. */
void ctaudit_enter(uint64_t number, function *specification, uint64_t count, uint64_t pointers,
                   uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f) {
    const uint64_t values[MOST_ARGUMENTS] = {a, b, c, d, e, f};
    if (depth == DEEPEST) _exit(1);
    printf("call %lu\n", number);
    frames[depth++].count = 0;
    if (specification) call_instead(specification, values);
    frames[depth - 1].count = count;
    for (uint64_t n = 0; n < count; n++) {
        argument *given = &frames[depth - 1].arguments[n];
        while (given->size) given->is_touched[--given->size] = 0;
        given->value = values[n];
        given->is_pointer = (int)(pointers >> n & 1);
        given->alignment = 1;
        given->reads = given->writes = 0;
    }
}

/* An access belongs to the nearest pointer below it, and among equal pointers to the first. */
static argument *owner_of(int frame, uint64_t address) {
    argument *owner = NULL;
    for (uint64_t n = 0; n < frames[frame].count; n++) {
        argument *given = &frames[frame].arguments[n];
        if (given->is_pointer && given->value <= address && (!owner || given->value > owner->value))
            owner = given;
    }
    return owner;
}

void ctaudit_touch(const uint8_t *bytes, uint64_t size, uint64_t alignment, uint64_t writes) {
    for (int frame = 0; frame < depth && size; frame++) {
        argument *owner = owner_of(frame, (uintptr_t)bytes);
        if (!owner || (uintptr_t)bytes - owner->value + size > MOST_BYTES) continue;
        const uint64_t start = (uintptr_t)bytes - owner->value;
        for (uint64_t at = start; at < start + size; at++) {
            if (owner->is_touched[at]) continue;
            owner->is_touched[at] = 1;
            owner->before[at] = writes ? 0 : bytes[at - start];
            owner->reads |= !writes;
        }
        owner->writes |= (int)writes;
        if (start + size > owner->size) owner->size = start + size;
        if (alignment > owner->alignment) owner->alignment = alignment;
    }
}

static void print_buffer(argument *buffer) {
    const uint8_t *bytes = (const uint8_t *)buffer->value; // NOLINT(performance-no-int-to-ptr)
    /* The bytes in a gap are kept, so the result depends on them. */
    for (uint64_t at = 0; at < buffer->size; at++) {
        if (!buffer->is_touched[at]) buffer->before[at] = bytes[at];
        buffer->reads |= !buffer->is_touched[at];
    }
    printf("buffer %lu %lu %d %d x", buffer->value, buffer->alignment, buffer->reads,
           buffer->writes);
    for (uint64_t at = 0; at < buffer->size; at++) printf("%02x", buffer->before[at]);
    putchar('\n');
}

void ctaudit_leave(void) {
    depth--;
    for (uint64_t n = 0; n < frames[depth].count; n++) {
        argument *given = &frames[depth].arguments[n];
        if (given->is_pointer)
            print_buffer(given);
        else
            printf("value %lu\n", given->value);
    }
    puts("return");
}

/* The arguments are the bytes of input, a seed, and the seconds that it may take. */
int main(int count, char **words) {
    if (count != 4) return 2;
    const size_t size = strtoul(words[1], NULL, 10);
    const unsigned seed = (unsigned)strtoul(words[2], NULL, 10);
    alarm((unsigned)strtoul(words[3], NULL, 10));
    uint8_t *input = malloc(size);
    srandom(seed);
    for (size_t i = 0; i < size; i++) input[i] = (uint8_t)random();
    ctaudit_traced_entry(input, size, 0, seed & 1);
    free(input);
    return 0;
}

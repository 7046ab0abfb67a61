/* Memory for the evaluator. */
#include "words.h"

#include <stdlib.h>

static void *checked(void *block) {
    if (!block) abort();
    return block;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *reallocate(void *array, size_t count, size_t size) {
    return checked(count <= SIZE_MAX / size ? realloc(array, (count ? count : 1) * size) : NULL);
}

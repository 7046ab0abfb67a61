#include "workspace.h"

#include "char2/common.h"

#include <stdlib.h>

/* Goes before the caller's bytes, and keeps their alignment. */
typedef struct {
    _Alignas(max_align_t) size_t size;
} header;

void *char2_workspace_new(size_t count, size_t size) {
    if (size != 0 && count > (SIZE_MAX - sizeof(header)) / size) return NULL;
    header *block = calloc(1, sizeof *block + count * size);
    if (!block) return NULL;
    block->size = count * size;
    return block + 1;
}

void char2_workspace_free(void *workspace) {
    if (!workspace) return;
    header *block = (header *)workspace - 1;
    char2_wipe(workspace, block->size);
    free(block);
}

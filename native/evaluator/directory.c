/* The blocks that one exploration has met, by address. */
#include "code.h"

#include <stdlib.h>

enum { FEW_ENTRIES = 256 };

directory *directory_new(void) {
    directory *d = allocate(1, sizeof *d);
    *d = (directory){allocate(FEW_ENTRIES, sizeof *d->entries), FEW_ENTRIES, 0};
    return d;
}

void directory_free(directory *d) {
    free(d->entries);
    free(d);
}

void directory_add(directory *d, directory_entry entry) {
    if (4 * ++d->count > d->size) {
        directory old = *d;
        d->entries = allocate(d->size *= 4, sizeof *d->entries);
        for (const directory_entry *e = old.entries; e < old.entries + old.size; e++)
            if (e->code) *directory_slot(d, e->address, e->in_company) = *e;
        free(old.entries);
    }
    *directory_slot(d, entry.address, entry.in_company) = entry;
}

directory_entry *directory_find(const directory *d, uint64_t address, bool in_company) {
    directory_entry *entry = directory_slot(d, address, in_company);
    return entry->code ? entry : NULL;
}

/* Sparse memory, in small pages that the copies of a path share until one of them writes. */
#ifndef CELLS_H
#define CELLS_H

#include "words.h"

enum { PAGE_CELLS = 32, PAGE_BYTES = 8 * PAGE_CELLS };

typedef struct {
    uint64_t number;
    uint32_t sharers;
    /* One bit for each cell. */
    uint32_t present, guarded;
    /* One bit for each byte; see cell_summary. */
    uint8_t touched[PAGE_CELLS];
    /* Each write gives a cell a new stamp, and 0 means that it is the base's. */
    uint64_t stamps[PAGE_CELLS];
    narrow_room words[PAGE_CELLS];
} page;

struct cells {
    /* A hash table, whose size is a power of two. */
    page **pages;
    size_t size, count;
    /* Null in a base. Each cell of a path's memory is in its base too. */
    cells *base;
};

INLINE page **page_slot(const cells *memory, uint64_t number) {
    for (size_t at = number * 0x9e3779b97f4a7c15 >> 32;; at++) {
        page **slot = &memory->pages[at & (memory->size - 1)];
        if (!*slot || (*slot)->number == number) return slot;
    }
}

/* The page that has this address's cell, or null. */
INLINE page *page_with(const cells *memory, uint64_t address) {
    page *found = *page_slot(memory, address / PAGE_BYTES);
    return found && found->present >> (address / 8 % PAGE_CELLS) & 1 ? found : NULL;
}

/* Null if the base lacks the cell. `bytes` has a bit for each byte that counts as read. */
INLINE const word *read_cell(const cells *memory, uint64_t address, uint8_t bytes) {
    size_t index = address / 8 % PAGE_CELLS;
    page *own = page_with(memory, address);
    if (own) bytes &= (uint8_t)~own->touched[index];
    if (own && !bytes) return WORD_IN(own->words[index]);
    page *below = page_with(memory->base, address);
    if (!below) return NULL;
    below->touched[index] |= bytes;
    return WORD_IN((own ? own : below)->words[index]);
}

bool is_guarded(const cells *memory, uint64_t address, uint32_t size);
/* Where the condition is 0, each cell takes the other memory's value. */
void absorb_cells(cells *memory, const cells *other, const word *condition);
void absorb_word(word *own, const word *other, const word *condition);

#endif

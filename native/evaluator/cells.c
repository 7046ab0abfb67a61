/* Loads, stores and merges of memory. */
#include "cells.h"

#include <stdlib.h>

enum { FEW_PAGES = 16, MAX_CELLS = MAX_LIMBS + 1 };

static uint64_t last_stamp;

cells *cells_new(cells *base) {
    cells *memory = allocate(1, sizeof *memory);
    *memory = (cells){(page **)allocate(FEW_PAGES, sizeof(page *)), FEW_PAGES, 0, base};
    return memory;
}

cells *cells_copy(const cells *memory) {
    cells *copy = allocate(1, sizeof *copy);
    *copy = *memory;
    copy->pages = (page **)allocate(memory->size, sizeof(page *));
    for (size_t i = 0; i < memory->size; i++)
        if ((copy->pages[i] = memory->pages[i])) copy->pages[i]->sharers++;
    return copy;
}

void cells_free(cells *memory) {
    for (size_t i = 0; i < memory->size; i++)
        if (memory->pages[i] && --memory->pages[i]->sharers == 0) free(memory->pages[i]);
    free((void *)memory->pages);
    free(memory);
}

static void grow_table(cells *memory) {
    cells old = *memory;
    memory->size *= 4;
    memory->pages = (page **)allocate(memory->size, sizeof(page *));
    for (size_t i = 0; i < old.size; i++)
        if (old.pages[i]) *page_slot(memory, old.pages[i]->number) = old.pages[i];
    free((void *)old.pages);
}

static page *unshared(page **slot) {
    if ((*slot)->sharers > 1) {
        page *copy = reallocate(NULL, 1, sizeof *copy);
        *copy = **slot;
        copy->sharers = 1;
        (*slot)->sharers--;
        *slot = copy;
    }
    return *slot;
}

/* The page of this address, which no other memory shares. */
INLINE page *own_page(cells *memory, uint64_t address) {
    page **slot = page_slot(memory, address / PAGE_BYTES);
    if (*slot) return (*slot)->sharers > 1 ? unshared(slot) : *slot;
    page *fresh = *slot = allocate(1, sizeof *fresh);
    fresh->number = address / PAGE_BYTES;
    fresh->sharers = 1;
    if (2 * ++memory->count > memory->size) grow_table(memory);
    return fresh;
}

void cells_supply_word(cells *base, uint64_t address, const void *value, bool guarded) {
    page *p = own_page(base, address);
    uint32_t index = address / 8 % PAGE_CELLS;
    copy_word(WORD_IN(p->words[index]), value);
    p->present |= 1U << index;
    p->guarded |= (uint32_t)guarded << index;
}

void cells_supply_bytes(cells *base, uint64_t address, const void *bytes, size_t size,
                        bool guarded) {
    for (size_t done = 0; done + 8 <= size; done += 8) {
        uint64_t number;
        narrow_room cell;
        memcpy(&number, (const uint8_t *)bytes + done, sizeof number);
        set_narrow(WORD_IN(cell), 64, limb_exactly(number));
        cells_supply_word(base, address + done, &cell, guarded);
    }
}

bool is_guarded(const cells *memory, uint64_t address, uint32_t size) {
    for (uint32_t done = 0; done < address % 8 + size; done += 8) {
        const page *p = page_with(memory->base, address + done);
        if (p && p->guarded >> ((address + done) / 8 % PAGE_CELLS) & 1) return true;
    }
    return false;
}

/* How many of `rest` bytes at this address lie in its cell. */
INLINE uint32_t bytes_in_cell(uint64_t address, uint32_t rest) {
    uint32_t room = 8 - address % 8;
    return rest < room ? rest : room;
}

INLINE uint8_t byte_mask(uint64_t address, uint32_t size) {
    return (uint8_t)(((1U << size) - 1) << address % 8);
}

bool cells_load(cells *memory, uint64_t address, uint32_t size, bool is_peek, void *result,
                uint64_t *missing) {
    narrow_room rooms[MAX_CELLS];
    const word *parts[MAX_CELLS];
    uint32_t count = 0;
    for (uint32_t done = 0, step = 0; done < size; done += step, count++) {
        uint64_t at = address + done;
        step = bytes_in_cell(at, size - done);
        const word *cell = read_cell(memory, at, is_peek ? 0 : byte_mask(at, step));
        if (!cell) return *missing = at - at % 8, false;
        word *part = step == size ? result : WORD_IN(rooms[count]);
        if (step == 8)
            copy_word(part, cell);
        else
            extract_word(cell, 8 * (at % 8), 8 * step, part);
        parts[count] = part;
    }
    if (count > 1) apply(OP_CONCAT, 8 * size, 0, count, parts, result);
    return true;
}

static void replace_bytes(word *cell, uint32_t low, const word *part) {
    narrow_room below, above, whole;
    const word *parts[3];
    uint32_t count = 0, end = low + part->width;
    if (low) extract_word(cell, 0, low, WORD_IN(below)), parts[count++] = WORD_IN(below);
    parts[count++] = part;
    if (end < 64)
        extract_word(cell, end, 64 - end, WORD_IN(above)), parts[count++] = WORD_IN(above);
    apply(OP_CONCAT, 64, 0, count, parts, WORD_IN(whole));
    *(narrow_room *)cell = whole;
}

/* The path's own copy of a cell, or null if the base lacks it: a store needs it to be mapped. */
INLINE word *own_cell(cells *memory, uint64_t address, uint8_t bytes) {
    page *p = own_page(memory, address);
    uint32_t index = address / 8 % PAGE_CELLS;
    if (!(p->present >> index & 1)) {
        const page *below = page_with(memory->base, address);
        if (!below) return NULL;
        p->words[index] = below->words[index];
        p->present |= 1U << index;
    }
    p->touched[index] |= bytes;
    if (bytes) p->stamps[index] = ++last_stamp;
    return WORD_IN(p->words[index]);
}

/* A store that fails part of the way can be made again. */
bool cells_store(cells *memory, uint64_t address, const void *value, uint64_t *missing) {
    uint32_t size = ((const word *)value)->width / 8;
    for (uint32_t done = 0, step = 0; done < size; done += step) {
        uint64_t at = address + done;
        step = bytes_in_cell(at, size - done);
        word *cell = own_cell(memory, at, byte_mask(at, step));
        if (!cell) return *missing = at - at % 8, false;
        narrow_room room;
        const word *part = step == size ? value : WORD_IN(room);
        if (step != size) extract_word(value, 8 * done, 8 * step, WORD_IN(room));
        if (step == 8)
            copy_word(cell, part);
        else
            replace_bytes(cell, 8 * (at % 8), part);
    }
    return true;
}

size_t cells_list(const cells *memory, cell_summary *listed, size_t limit) {
    size_t count = 0;
    for (page **slot = memory->pages; slot < memory->pages + memory->size; slot++) {
        for (uint32_t i = 0; *slot && i < PAGE_CELLS; i++) {
            const page *p = *slot;
            if (memory->base ? !(p->present >> i & 1) : !p->touched[i]) continue;
            bool varies = !is_constant(WORD_IN(p->words[i]));
            if (count < limit)
                listed[count] =
                    (cell_summary){p->number * PAGE_BYTES + 8 * i, p->touched[i], varies};
            count++;
        }
    }
    return count;
}

void cells_untouch(cells *memory) {
    for (page **slot = memory->pages; slot < memory->pages + memory->size; slot++)
        if (*slot) memset(unshared(slot)->touched, 0, PAGE_CELLS);
}

void absorb_word(word *own, const word *other, const word *condition) {
    /* Two words without terms may differ although they look alike, which matters if a secret
     * chooses between them. */
    if (own->term && own->term == other->term) return;
    bool is_alike = !memcmp(own, other, word_size(own->width));
    if (is_alike && (is_constant(own) || !is_secret(condition))) return;
    wide_room chosen;
    apply(OP_SELECT, own->width, 0, 3, (const word *[]){condition, other, own}, WORD_IN(chosen));
    copy_word(own, WORD_IN(chosen));
}

static void absorb_page(cells *memory, const cells *other, uint64_t number, const word *condition) {
    const page *theirs = *page_slot(other, number);
    page *own = own_page(memory, number * PAGE_BYTES);
    uint32_t their_cells = theirs ? theirs->present : 0;
    for (uint32_t i = 0; i < PAGE_CELLS; i++) {
        if (!((own->present | their_cells) >> i & 1)) continue;
        uint64_t address = number * PAGE_BYTES + 8 * i;
        const word *their_word = read_cell(other, address, 0);
        word *own_word = own_cell(memory, address, 0);
        if (!own_word || !their_word) abort();
        /* What neither path wrote since they parted is one value, whatever chose the path. */
        if (!theirs || own->stamps[i] != theirs->stamps[i])
            absorb_word(own_word, their_word, condition), own->stamps[i] = ++last_stamp;
        own->touched[i] &= theirs ? theirs->touched[i] : 0;
    }
}

void absorb_cells(cells *memory, const cells *other, const word *condition) {
    for (page **slot = other->pages; slot < other->pages + other->size; slot++)
        if (*slot && *slot != *page_slot(memory, (*slot)->number))
            absorb_page(memory, other, (*slot)->number, condition);
    /* The table cannot grow here, as it has each of these pages already. */
    for (page **slot = memory->pages; slot < memory->pages + memory->size; slot++)
        if (*slot && !*page_slot(other, (*slot)->number))
            absorb_page(memory, other, (*slot)->number, condition);
}

/* Accesses whose address is only known to be one of many. */
#include "cells.h"

static void choose_between(word *own, const word *other, bool is_secret_choice) {
    narrow_room choice;
    set_narrow(WORD_IN(choice), 1, (limb){0, 1, is_secret_choice, 0, 1});
    absorb_word(own, other, WORD_IN(choice));
}

bool cells_load_any(cells *memory, span *places, uint32_t size, void *result, uint64_t *missing) {
    for (; places->done < places->count; places->done++) {
        wide_room entry;
        uint64_t address = places->first + places->done * places->stride;
        if (!cells_load(memory, address, size, false, places->done ? &entry : result, missing))
            return false;
        if (places->done) choose_between(result, WORD_IN(entry), places->is_secret);
    }
    return true;
}

bool cells_store_any(cells *memory, span *places, const void *value, uint64_t *missing) {
    for (; places->done < places->count; places->done++) {
        wide_room entry;
        uint64_t address = places->first + places->done * places->stride;
        if (!cells_load(memory, address, ((const word *)value)->width / 8, true, &entry, missing))
            return false;
        choose_between(WORD_IN(entry), value, places->is_secret);
        restate(memory, address, WORD_IN(entry));
    }
    return true;
}

/* Applies a secret linear map with AVX2 shuffles. Part of mul_add.h.
 *
 * The usual kernel fetches its shuffle tables from memory by the constant, which leaks it. Here
 * they are computed from the columns, in registers. */

/* Returns the 16 sums of four columns: their low bytes if `shift` is 0, their high bytes if 8. */
CHAR2_INLINE CHAR2_AVX2 u8x32 nibble_table(const uint16_t columns[4], unsigned shift) {
    const u8x32 indices = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                           0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    u8x32 table = {0};
    CHAR2_UNROLL
    for (unsigned i = 0; i < 4; i++) {
        u8x32 column = (u8x32){0} + (uint8_t)(columns[i] >> shift);
        table ^= keep_flagged_bytes(column, indices & (uint8_t)(1 << i));
    }
    return table;
}

CHAR2_INLINE CHAR2_AVX2 void add_to_memory(element *sum, u8x32 term) {
    store_u8x32(sum, load_u8x32(sum) ^ term);
}

#if ELEMENT_BITS == 8

static CHAR2_AVX2 void add_mapped_shuffle(element *sum, const linear_map *map, const element *a,
                                          size_t count) {
    const u8x32 low = nibble_table(map->columns, 0), high = nibble_table(map->columns + 4, 0);
    size_t i = 0;
    for (; count - i >= 128; i += 128) {
        CHAR2_UNROLL
        for (size_t j = 0; j < 128; j += 32)
            add_to_memory(sum + i + j, map_bytes(low, high, load_u8x32(a + i + j)));
    }
    for (; count - i >= 32; i += 32)
        add_to_memory(sum + i, map_bytes(low, high, load_u8x32(a + i)));
    if (i < count) add_mapped_masked(sum + i, map, a + i, count - i);
}

#else

/* Gathers the low bytes of two vectors of elements in the first, and their high bytes in the
 * second. Doing it twice undoes it. */
CHAR2_INLINE CHAR2_AVX2 void exchange_bytes(u8x32 *first, u8x32 *second) {
    u16x16 difference = (((u16x16)*first >> 8) ^ (u16x16)*second) & 0xff;
    *second ^= (u8x32)difference;
    *first ^= (u8x32)(difference << 8);
}

static CHAR2_AVX2 void add_mapped_shuffle(element *sum, const linear_map *map, const element *a,
                                          size_t count) {
    u8x32 to_low[3], to_high[3];
    CHAR2_UNROLL
    for (size_t nibble = 0; nibble < 3; nibble++) {
        to_low[nibble] = nibble_table(map->columns + 4 * nibble, 0);
        to_high[nibble] = nibble_table(map->columns + 4 * nibble, 8);
    }
    size_t i = 0;
    for (; count - i >= 32; i += 32) {
        u8x32 low = load_u8x32(a + i), high = load_u8x32(a + i + 16);
        exchange_bytes(&low, &high);
        high = low_nibbles(high);
        u8x32 first = map_bytes(to_low[0], to_low[1], low) ^ shuffle_bytes(to_low[2], high);
        u8x32 second = map_bytes(to_high[0], to_high[1], low) ^ shuffle_bytes(to_high[2], high);
        exchange_bytes(&first, &second);
        add_to_memory(sum + i, first);
        add_to_memory(sum + i + 16, second);
    }
    if (i < count) add_mapped_masked(sum + i, map, a + i, count - i);
}

#endif

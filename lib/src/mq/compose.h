/* Composes a system by monomial with a linear map, before it or after it.
 *
 * Let B(u, v) be the sum of u_i v_j p_ij over i <= j, so that the system is p + B(x, x). Where x is
 * the sum of z_k a_k, B(x, x) is the sum of z_k z_l B(a_k, a_l) over all k and l. An offset is one
 * more a_k, whose z_k is 1. The sums over j serve every l, so the cost is cubic. */
#include "records.h"

typedef struct {
    triangle system;
    const uint8_t *matrix, *offset;
    uint8_t *result, *result_end;
    size_t m, new_n;
    uint64_t masks[MAX_VARIABLES];
    /* For each of GROUP vectors v, one word of the sum of v_j p_ij in every row i. */
    _Alignas(word) uint8_t row_sums[MAX_VARIABLES][GROUP][WORD_BYTES];
} substitution;

/* Sets the masks to a_k. */
CHAR2_INLINE TARGET void choose_image(substitution *s, size_t k) {
    size_t n = s->system.n;
    expand_to_masks(s->masks, k < s->new_n ? s->matrix + k * CHAR2_MQ_VECTOR_SIZE(n) : s->offset,
                    n);
}

/* The number of z_k z_l in the result, where z at new_n is 1. */
CHAR2_INLINE size_t product_index(size_t new_n, size_t k, size_t l) {
    size_t low = smaller(k, l), high = k + l - low;
    return low == new_n ? 0 : upper_index(new_n, low, high == new_n ? low : high);
}

/* `bits` must be zero beyond the record, as the next one is read and written back. */
CHAR2_INLINE TARGET void add_to_result(substitution *s, size_t record, size_t at, word bits) {
    uint8_t *to = s->result + record * s->system.record_size + at;
    store_clipped(to, s->result_end, load_clipped(to, s->result_end) ^ bits);
}

static TARGET void fill_row_sums(substitution *s, size_t slot, size_t at) {
    const triangle t = s->system;
    size_t i = 0;
    for (; i + GROUP <= t.inner_rows; i += GROUP) {
        word sums[GROUP][SPAN];
        sum_rows(sums, &t, i, at, 1, s->masks);
        CHAR2_UNROLL
        for (size_t r = 0; r < GROUP; r++) store_word(s->row_sums[i + r][slot], sums[r][0]);
    }
    for (; i < t.n; i++) store_word(s->row_sums[i][slot], sum_row(&t, i, at, s->masks));
}

/* Adds one word of B(a_k, a_l) for every k, and for `count` values of l from `first` on. */
static TARGET void add_products(substitution *s, size_t images, size_t first, size_t count,
                                size_t at) {
    const word in_record = low_bits(s->m - 8 * at);
    const uint8_t *slots[GROUP];
    CHAR2_UNROLL
    for (size_t r = 0; r < GROUP; r++) slots[r] = (const uint8_t *)s->row_sums + r * WORD_BYTES;
    for (size_t r = 0; r < count; r++) {
        choose_image(s, first + r);
        fill_row_sums(s, r, at);
    }
    for (size_t k = 0; k < images; k++) {
        word sums[GROUP][SPAN];
        choose_image(s, k);
        clear_sums(sums);
        for (size_t i = 0; i < s->system.n; i++)
            add_masked_column(sums, slots, GROUP, 1, i * sizeof *s->row_sums,
                              in_every_lane(s->masks[i]));
        CHAR2_UNROLL
        for (size_t r = 0; r < GROUP; r++)
            if (r < count)
                add_to_result(s, product_index(s->new_n, k, first + r), at, sums[r][0] & in_record);
    }
}

TARGET int VARIANT(substitute, )(uint8_t *result, const uint8_t *system, const uint8_t *matrix,
                                 const uint8_t *offset, size_t n, size_t m, size_t new_n) {
    if (is_malformed(result, system, n, m) || matrix == NULL || new_n > MAX_VARIABLES)
        return CHAR2_MQ_MALFORMED;
    size_t result_size = CHAR2_MQ_BY_MONOMIAL_SIZE(new_n, m), images = new_n + (offset != NULL);
    substitution s; /* An initialiser would clear all of the work space, whatever n is. */
    s.system = triangle_of(system, n, m);
    s.matrix = matrix;
    s.offset = offset;
    s.result = result;
    s.result_end = result + result_size;
    s.m = m;
    s.new_n = new_n;
    memset(s.row_sums, 0, n * sizeof *s.row_sums);
    memset(result, 0, result_size);

    for (size_t at = 0; at < s.system.record_size; at += WORD_BYTES) {
        add_to_result(&s, 0, at, load_clipped(system + at, s.system.end) & low_bits(m - 8 * at));
        for (size_t first = 0; first < images; first += GROUP)
            add_products(&s, images, first, smaller(images - first, GROUP), at);
    }
    char2_wipe(s.masks, masks_size(n));
    char2_wipe(s.row_sums, n * sizeof *s.row_sums);
    return 0;
}

TARGET int VARIANT(mix, )(uint8_t *result, const uint8_t *system, const uint8_t *matrix, size_t n,
                          size_t m, size_t new_m) {
    if (is_malformed(result, system, n, m) || matrix == NULL || new_m > MAX_EQUATIONS)
        return CHAR2_MQ_MALFORMED;
    size_t size = CHAR2_MQ_VECTOR_SIZE(m), new_size = CHAR2_MQ_VECTOR_SIZE(new_m);
    const uint8_t *result_end = result + CHAR2_MQ_BY_MONOMIAL_SIZE(n, new_m);
    uint64_t masks[MAX_EQUATIONS];
    for (size_t record = 0; record < CHAR2_MQ_MONOMIALS(n); record++) {
        expand_to_masks(masks, system + record * size, m);
        /* What a store puts beyond this record, the next one overwrites. */
        for (size_t at = 0; at < new_size; at += WORD_BYTES) {
            word sum = masked_sum(matrix + at, matrix + m * new_size, new_size, masks, 0, m);
            store_clipped(result + record * new_size + at, result_end,
                          sum & low_bits(new_m - 8 * at));
        }
    }
    char2_wipe(masks, masks_size(m));
    return 0;
}

/* Inversion as a power, and the choice between that and division steps. */
#include "field.h"

/* Itoh and Tsujii: 1 / a is the square of a^(2^(n-1) - 1). The power a^(2^k - 1) doubles k with k
 * squarings and a product, and adds 1 to it with one of each. */
void char2_gf2n_inv_power(const char2_gf2n *field, uint64_t *r, const uint64_t *a) {
    const unsigned goal = bits_of(field) - 1;
    uint64_t power[MAX_WORDS], shifted[MAX_WORDS];
    unsigned bit = 0;
    while (goal >> (bit + 1)) bit++;
    copy_in_range(field, power, a);
    while (bit-- > 0) {
        char2_gf2n_multi_sqr(field, shifted, power, goal >> (bit + 1));
        char2_gf2n_mul(field, power, power, shifted);
        if (goal >> bit & 1) {
            char2_gf2n_sqr(field, power, power);
            char2_gf2n_mul(field, power, power, a);
        }
    }
    char2_gf2n_sqr(field, r, power);
    char2_wipe(power, sizeof power);
    char2_wipe(shifted, sizeof shifted);
}

void char2_gf2n_inv(const char2_gf2n *field, uint64_t *r, const uint64_t *a) {
    CHAR2_DISPATCH(CLMUL_AVX2, char2_gf2n_inv_divsteps(field, r, a),
                   char2_gf2n_inv_power(field, r, a));
}

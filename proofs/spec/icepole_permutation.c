#include "icepole.h"

/* Row x is an element of GF(2)[t] / (t^5 + t^2 + 1) in each of the 64 slices, and S[x][y] holds
 * its coefficient of t^y. */
static void mu(uint64_t s[4][5]) {
    static const unsigned matrix[4][4] = {
        {2, 1, 1, 1}, {1, 1, 18, 2}, {1, 2, 1, 18}, {1, 18, 2, 1}};
    uint64_t sum[4][9] = {{0}};
    for (int x = 0; x < 4; x++)
        for (int column = 0; column < 4; column++)
            for (int degree = 0; degree < 5; degree++)
                if (matrix[x][column] >> degree & 1)
                    for (int y = 0; y < 5; y++) sum[x][y + degree] ^= s[column][y];
    for (int x = 0; x < 4; x++) {
        for (int y = 8; y >= 5; y--) {
            sum[x][y - 3] ^= sum[x][y];
            sum[x][y - 5] ^= sum[x][y];
        }
        for (int y = 0; y < 5; y++) s[x][y] = sum[x][y];
    }
}

static void rho(uint64_t s[4][5]) {
    static const unsigned offsets[4][5] = {
        {0, 36, 3, 41, 18}, {1, 44, 10, 45, 2}, {62, 6, 43, 15, 61}, {28, 55, 25, 21, 56}};
    for (int x = 0; x < 4; x++)
        for (int y = 0; y < 5; y++)
            s[x][y] = s[x][y] << offsets[x][y] | s[x][y] >> (64 - offsets[x][y]) % 64;
}

static void pi(uint64_t to[4][5], uint64_t from[4][5]) {
    for (int x = 0; x < 4; x++)
        for (int y = 0; y < 5; y++) to[(x + y) % 4][((x + y) % 4 + y + 1) % 5] = from[x][y];
}

static void psi(uint64_t z[5], const uint64_t m[5]) {
    uint64_t all_ones = m[0] & m[1] & m[2] & m[3] & m[4];
    uint64_t all_zeros = ~m[0] & ~m[1] & ~m[2] & ~m[3] & ~m[4];
    for (int k = 0; k < 5; k++)
        z[k] = m[k] ^ (~m[(k + 1) % 5] & m[(k + 2) % 5]) ^ all_ones ^ all_zeros;
}

/* Gives the constants of the paper's appendix A. The 64-bit LFSR of its section 2.5 does not. */
static uint64_t next_constant(uint64_t c) {
    return c >> 1 | ((c ^ c >> 1 ^ c >> 3 ^ c >> 4) & 1) << 31;
}

void spec_icepole_round(uint64_t state[20], uint64_t constant) {
    uint64_t s[4][5], moved[4][5];
    for (int i = 0; i < 20; i++) s[i % 4][i / 4] = state[i];
    mu(s);
    rho(s);
    pi(moved, s);
    for (int x = 0; x < 4; x++) psi(s[x], moved[x]);
    s[0][0] ^= constant;
    for (int i = 0; i < 20; i++) state[i] = s[i % 4][i / 4];
}

void spec_icepole_permute(uint64_t state[20], unsigned rounds) {
    uint64_t constant = 0x0123456789ABCDEF;
    for (unsigned round = 0; round < rounds; round++) {
        constant = next_constant(constant);
        spec_icepole_round(state, constant);
    }
}

void spec_icepole_permute_four(uint64_t states[4][20], unsigned rounds) {
    for (int j = 0; j < 4; j++) {
        uint64_t state[20];
        for (int i = 0; i < 20; i++) state[i] = states[j][i];
        spec_icepole_permute(state, rounds);
        for (int i = 0; i < 20; i++) states[j][i] = state[i];
    }
}

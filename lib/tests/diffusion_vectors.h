/* Known answers for the diffusion matrices and their ciphers. The paper gives none. */
#ifndef CHAR2_TESTS_DIFFUSION_VECTORS_H
#define CHAR2_TESTS_DIFFUSION_VECTORS_H

#include <char2/diffusion.h>

/* Computed from the paper's matrices by a model that shares no code with char2. For each matrix,
 * one 64-bit pair has 15 non-zero nibbles in all. */
static const struct {
    char2_diffusion_matrix matrix;
    const char *x, *y;
} known_products[] = {
    {CHAR2_DIFFUSION_D1, "0100000000000000", "c5a2e16378b541b5"},
    {CHAR2_DIFFUSION_D2, "0100000000000000", "db0629b0cdf1f551"},
    {CHAR2_DIFFUSION_D2_INVERSE, "0100000000000000", "db3631c69afe2a99"},
    {CHAR2_DIFFUSION_D1, "0000000000000010", "7be34dc6369b6c68"},
    {CHAR2_DIFFUSION_D2, "0000000000000010", "3966bafe32c9d91a"},
    {CHAR2_DIFFUSION_D2_INVERSE, "0000000000000010", "c5a63b2082a93e1b"},
    {CHAR2_DIFFUSION_D1, "8091a2b3c4d5e6f7", "a34fadafe70be9eb"},
    {CHAR2_DIFFUSION_D2, "8091a2b3c4d5e6f7", "aa940db7ed7adbea"},
    {CHAR2_DIFFUSION_D2_INVERSE, "8091a2b3c4d5e6f7", "0e175c219ce152b4"},
    {CHAR2_DIFFUSION_D1, "ffffffffffffffff", "ffffffffffffffff"},
    {CHAR2_DIFFUSION_D2, "ffffffffffffffff", "ffffffffffffffff"},
    {CHAR2_DIFFUSION_D2_INVERSE, "ffffffffffffffff", "ffffffffffffffff"},
    {CHAR2_DIFFUSION_D1, "f6066ead3061c82f", "6587542e666ce72d"},
    {CHAR2_DIFFUSION_D2, "f6066ead3061c82f", "6ba6df6a484b0032"},
    {CHAR2_DIFFUSION_D2_INVERSE, "f6066ead3061c82f", "d78370017586792a"},
    {CHAR2_DIFFUSION_D1, "83b0c13c50f1b073", "90ebde3a6733e05a"},
    {CHAR2_DIFFUSION_D2, "83b0c13c50f1b073", "1575bdbf2a115917"},
    {CHAR2_DIFFUSION_D2_INVERSE, "83b0c13c50f1b073", "5aab6e2c3ce088f0"},
    {CHAR2_DIFFUSION_D1, "0e005bb0180a0000", "bbfa0b00090e0001"},
    {CHAR2_DIFFUSION_D2, "d0000000010f7c10", "0704cc0b0b60003f"},
    {CHAR2_DIFFUSION_D2_INVERSE, "46a04200e00e0710", "3064d00000002060"},
    {CHAR2_DIFFUSION_D1, "01000000000000000000000000000000", "05020103080501050c0a0e06070b040b"},
    {CHAR2_DIFFUSION_D2, "01000000000000000000000000000000", "0b0609000d0105010d00020b0c0f0f05"},
    {CHAR2_DIFFUSION_D2_INVERSE, "01000000000000000000000000000000",
     "0b0601060a0e0a090d03030c090f0209"},
    {CHAR2_DIFFUSION_D1, "00000000000000000000000000000001", "0b030d06060b0c08070e040c03090606"},
    {CHAR2_DIFFUSION_D2, "00000000000000000000000000000001", "09060a0e0209090a03060b0f030c0d01"},
    {CHAR2_DIFFUSION_D2_INVERSE, "00000000000000000000000000000001",
     "05060b0002090e0b0c0a0302080a0301"},
    {CHAR2_DIFFUSION_D2, "ffeeddccbbaa99887766554433221100", "55bb2288225544555566ff4411882211"},
    {CHAR2_DIFFUSION_D2, "000102030405060708090a0b0c0d0e0f", "0a040d070d0a0b0a0a09000b0e070d0e"},
    {CHAR2_DIFFUSION_D2, "cb22c1831e7fa5a300995ef633ee09b7", "d0209b233edaf6aa05552fbc88dbae50"},
    {CHAR2_DIFFUSION_D2, "5f19ff18a17d5b8b38bd196a3e1b9fab", "eeff23077a3da3e77d2c753e2dd8e576"},
    {CHAR2_DIFFUSION_D2, "7f559b277c195e386fa028ab1e5cd956", "2ca2c65d141d8927417c63f9266ed198"},
    {CHAR2_DIFFUSION_D2, "525b3d8ee1f36f62aa8ea8e36fb855bc", "c6f1322c3b79a53b825ae7f6e18c8b2e"},
};

/* What proofs/spec/shark.c gives. These fix the ciphers: they must never change. */
static const struct {
    unsigned rounds;
    const char *key, *plaintext, *ciphertext;
} known_ciphertexts[] = {
    {6, "00000000000000000000000000000000", "0000000000000000", "7a8899a5260bcfd5"},
    {6, "000102030405060708090a0b0c0d0e0f", "0011223344556677", "6a39b53c1f04d6cb"},
    {6, "ffffffffffffffffffffffffffffffff", "ffffffffffffffff", "9963b0320ba8b369"},
    {8, "00000000000000000000000000000000", "0000000000000000", "4894b66fb9c3137c"},
    {8, "000102030405060708090a0b0c0d0e0f", "0011223344556677", "22b03884af8362e6"},
    {8, "ffffffffffffffffffffffffffffffff", "ffffffffffffffff", "050b0bdcbd20af0a"},
    {6, "00000000000000000000000000000000", "00000000000000000000000000000000",
     "ccd3ffa1dc136ec34afc1277e468f15e"},
    {6, "000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
     "15b216acc043a069ff13a32bd7148476"},
    {6, "ffffffffffffffffffffffffffffffff", "ffffffffffffffffffffffffffffffff",
     "2a642fbe2a7e9c5fbd3d680c22aa6ed4"},
    {8, "00000000000000000000000000000000", "00000000000000000000000000000000",
     "eb78435528defabd63f7be39c523c249"},
    {8, "000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
     "76fccfaacda8348d19d96cd8fc74c31a"},
    {8, "ffffffffffffffffffffffffffffffff", "ffffffffffffffffffffffffffffffff",
     "2b8bc9408028109696db264836df1c5a"},
};

#endif

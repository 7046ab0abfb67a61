/* The variants that index tables with secrets: 16 KiB for each matrix, and 256 bytes for an S-box.
 */
#include "kernels.h"

#include "generated/byte_tables.h"
#include "generated/words.h"

CHAR2_INLINE word product(const uint64_t images[8][256], word x) {
    word y = 0;
    CHAR2_UNROLL
    for (int k = 0; k < 8; k++) y ^= images[k][x >> 8 * k & 255]; /* LEAK: address */
    return y;
}

/* The same from memory, where loading each byte is quicker than extracting it. */
CHAR2_INLINE word product_of_bytes(const uint64_t images[8][256], const uint8_t x[8]) {
    word y = 0;
    CHAR2_UNROLL
    for (int k = 0; k < 8; k++) y ^= images[k][x[k]]; /* LEAK: address */
    return y;
}

/* A block is one word, or two words that make a row. */
CHAR2_INLINE void multiply(word block[2], size_t size, const uint64_t images[8][256]) {
    if (size == 16) row_repack(block);
    block[0] = product(images, block[0]);
    if (size == 8) return;
    block[1] = product(images, block[1]);
    row_repack(block);
}

CHAR2_INLINE word substitute_word(const uint8_t sbox[256], word x) {
    word y = 0;
    CHAR2_UNROLL
    for (int k = 0; k < 64; k += 8) y |= (word)sbox[x >> k & 255] << k; /* LEAK: address */
    return y;
}

CHAR2_INLINE void substitute(word block[2], size_t size, bool inverse) {
    block[0] = substitute_word((size == 8 ? present_bytes : aes_bytes)[inverse], block[0]);
    if (size == 16) block[1] = substitute_word(aes_bytes[inverse], block[1]);
}

CHAR2_INLINE void add_key(word block[2], size_t size, const uint8_t key[16]) {
    word row[2];
    row_load(row, key, 16);
    if (size == 8) row_repack(row);
    block[0] ^= row[0];
    block[1] ^= row[1];
}

CHAR2_INLINE void run_cipher(const diffusion_job *job, size_t size, uint8_t *out, const uint8_t *in,
                             size_t count) {
    for (size_t n = 0; n < count; n++) {
        word block[2];
        row_load(block, in + size * n, size);
        for (unsigned step = 0; step < job->rounds; step++) {
            add_key(block, size, round_key(job, step));
            if (!job->decrypt) substitute(block, size, false);
            multiply(block, size, byte_images[job->matrix]);
            if (job->decrypt) substitute(block, size, true);
        }
        add_key(block, size, round_key(job, job->rounds));
        row_store(out + size * n, block, size);
    }
}

void char2_diffusion_run_table_var(const diffusion_job *job, uint8_t *out, const uint8_t *in,
                                   size_t count) {
    const uint64_t(*images)[256] = byte_images[job->matrix];
    if (job->rounds && job->block_size == 8) {
        run_cipher(job, 8, out, in, count);
    } else if (job->rounds) {
        run_cipher(job, 16, out, in, count);
    } else if (job->block_size == 8) {
        for (size_t n = 0; n < count; n++)
            store_word(out + 8 * n, product_of_bytes(images, in + 8 * n));
    } else {
        for (size_t n = 0; n < count; n++) {
            word row[2];
            row_load(row, in + 16 * n, 16);
            multiply(row, 16, images);
            row_store(out + 16 * n, row, 16);
        }
    }
}

void char2_aes_sbox_table_var(uint8_t *out, const uint8_t *in, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = aes_bytes[0][in[i]]; /* LEAK: address */
}

void char2_aes_inverse_sbox_table_var(uint8_t *out, const uint8_t *in, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = aes_bytes[1][in[i]]; /* LEAK: address */
}

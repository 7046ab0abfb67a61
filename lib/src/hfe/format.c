#include "format.h"

#include "../hash/keccak.h"
#include "../hash/sha2.h"
#include "char2/mq.h"

#include <string.h>

void char2_hfe_hash(const hfe_parameters *p, uint8_t *digest, const uint8_t *message, size_t size) {
    (p->family == HFE_GUI ? char2_sha2 : char2_sha3)(digest, hfe_digest_bytes(p), message, size);
}

/* Both families cut their targets from a chain g, H(g), H(H(g)) and so on. GeMSS takes one from the
 * start of each link, and Gui takes them end to end. */
void char2_hfe_targets(const hfe_parameters *p, hfe_vector targets[HFE_MAX_ROUNDS],
                       const uint8_t *digest, const uint8_t *salt) {
    const size_t link = hfe_digest_bytes(p);
    const size_t stride = p->family == HFE_GUI ? hfe_equations(p) / 8 : link;
    uint8_t chain[HFE_MAX_ROUNDS * HFE_MAX_DIGEST_BYTES];
    memcpy(chain, digest, link);
    if (p->family == HFE_GUI) {
        memcpy(chain + link, salt, GUI_SALT_BYTES);
        char2_hfe_hash(p, chain, chain, link + GUI_SALT_BYTES);
    }
    for (size_t made = link; made < p->rounds * stride; made += link)
        char2_hfe_hash(p, chain + made, chain + made - link, link);
    for (size_t round = 0; round < p->rounds; round++)
        char2_hfe_load(targets[round], chain + round * stride, hfe_equations(p));
    char2_wipe(chain, sizeof chain);
}

hfe_key_layout char2_hfe_key_layout(const hfe_parameters *p) {
    const size_t monomials = CHAR2_MQ_MONOMIALS(hfe_variables(p)), equations = hfe_equations(p);
    const size_t loose_count = equations % 8, gap_bits = 8 * bytes_for(monomials) - monomials;
    return (hfe_key_layout){
        .monomials = monomials,
        .record_bytes = equations / 8,
        .loose_count = loose_count,
        .loose_start = monomials * (equations / 8),
        .loose_bytes = bytes_for(monomials),
        .gap_bits = gap_bits,
        .bits_in_place = loose_count ? monomials - (loose_count - 1) * gap_bits : 0,
        .total_bits = monomials * equations,
    };
}

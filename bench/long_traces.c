/* Traces of growing length with no alarm, for prove_speed.py. */
#include <ctaudit.h>
#include <sodium.h>

CT_TARGET_EACH(x25519, repeats, 1, 10, 100) {
    uint8_t scalar[32], point[32];
    int status = 0;
    ct_require(sodium_init() >= 0);
    ct_secret(scalar, sizeof scalar);
    ct_public(point, sizeof point);
    CT_RUN(for (size_t i = 0; i < repeats; i++) status |= crypto_scalarmult(scalar, scalar, point));
    ct_output(scalar, sizeof scalar);
    ct_output(&status, sizeof status);
}

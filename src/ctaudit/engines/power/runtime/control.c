/* With d shares, a leak of order d exactly, in either model. The engine must find it there. */
#include <ctaudit.h>

CT_TARGET_EACH(ctaudit_control_power, count, 1, 2, 3) {
    uint32_t shares[3] = {0}, passing = 0;
    ct_secret(shares, sizeof *shares);
    ct_random(shares + 1, (count - 1) * sizeof *shares);
    shares[0] ^= shares[1] ^ shares[2];
    CT_RUN(for (size_t i = 0; i < count; i++) {
        __asm__ __volatile__("ldr %0, [%1]\n\tmov %0, #0" : "=&r"(passing) : "r"(shares + i));
    });
}

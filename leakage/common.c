/* What every family shares. */
#include "cpu.h"

CT_TARGET(wipe) {
    uint8_t key[75];
    ct_secret(key, sizeof key);
    /* A wipe reads nothing, so the copy is what shows that the secret was there. */
    uint8_t last = 0;
    CT_RUN(last = key[sizeof key - 1]; char2_wipe(key, sizeof key));
    ct_output(&last, sizeof last);
    ct_output(key, sizeof key);
}

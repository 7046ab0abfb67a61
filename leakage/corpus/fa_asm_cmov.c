/* A secret flag drives a register-to-register cmov in inline assembly.
 * There is no jump, but MemorySanitizer cannot look inside the assembly.
 * After the report at
 * https://github.com/Mbed-TLS/mbedtls/issues/9319 */
#include <ctaudit.h>
__attribute__((noinline)) static uint64_t safe(const uint64_t *v) {
    uint64_t r = v[0];
    __asm__("test %2, %2\n\tcmovnz %1, %0" : "+&r"(r) : "r"(v[1]), "r"(v[2] & 1) : "cc");
    return r;
}
CT_TARGET(clean) {
    uint64_t v[3], out[1];
    ct_secret(v, sizeof v);
    CT_RUN(out[0] = safe(v));
    ct_output(out, sizeof out);
}

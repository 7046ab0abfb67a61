#include <ctaudit.h>

uint8_t compress_divide(uint16_t x);
uint8_t compress_multiply(uint16_t x);

CT_TARGET(divide) {
    uint16_t x;
    uint8_t result = 0;
    ct_secret(&x, sizeof x);
    CT_RUN(result = compress_divide(x));
    ct_output(&result, sizeof result);
}

CT_TARGET(multiply) {
    uint16_t x;
    uint8_t result = 0;
    ct_secret(&x, sizeof x);
    x %= 4096;
    CT_RUN(result = compress_multiply(x));
    uint8_t expected = compress_divide(x);
    ct_equal(&result, &expected, sizeof result);
}

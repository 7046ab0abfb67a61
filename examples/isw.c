/* The masked AND of Ishai, Sahai and Wagner on two shares, in plain C. The brackets keep the random
 * word between the cross products, but a compiler may regroup them. */
#include <stdint.h>

void isw_and(uint32_t c[2], const uint32_t a[2], const uint32_t b[2], uint32_t r) {
    c[0] = (a[0] & b[0]) ^ r;
    c[1] = (a[1] & b[1]) ^ ((r ^ (a[0] & b[1])) ^ (a[1] & b[0]));
}

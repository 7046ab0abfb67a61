/* The library's own ISW product without its barriers. The source is still secure, and what
 * compilers make of it is not. */
#include <stdint.h>

typedef uint32_t word;
#define WORD_TARGET
#define SEAL(value) (void)0
#include "../../lib/src/masking/gadgets.h"

void plain_and(word c[restrict 2], const word a[2], const word b[2], const word *random) {
    isw_and(c, a, b, random, 2);
}

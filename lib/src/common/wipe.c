#include "char2/common.h"

#include <string.h>

void char2_wipe(void *bytes, size_t size) {
#if defined(__GNUC__) && !defined(CHAR2_NO_ASM)
    if (size == 0) return;
    memset(bytes, 0, size);
    __asm__ __volatile__("" : : "r"(bytes) : "memory");
#else
    volatile uint8_t *kept = bytes;
    for (size_t i = 0; i < size; i++) kept[i] = 0;
#endif
}

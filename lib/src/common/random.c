#define _DEFAULT_SOURCE
#include "random.h"

#include "char2/common.h"

/* draw_some returns how many bytes it wrote, which is 0 on failure. */
#if defined(__linux__)
#include <errno.h>
#include <sys/random.h>

static size_t draw_some(uint8_t *bytes, size_t size) {
    ssize_t drawn;
    do drawn = getrandom(bytes, size, 0);
    while (drawn < 0 && errno == EINTR);
    return drawn < 0 ? 0 : (size_t)drawn;
}
#elif defined(__APPLE__) || defined(__FreeBSD__) || defined(__OpenBSD__)
#include <unistd.h>
#if defined(__APPLE__)
#include <sys/random.h>
#endif

static size_t draw_some(uint8_t *bytes, size_t size) {
    const size_t most = 256, drawn = size < most ? size : most;
    return getentropy(bytes, drawn) == 0 ? drawn : 0;
}
#else
static size_t draw_some(uint8_t *bytes, size_t size) {
    (void)bytes, (void)size;
    return 0;
}
#endif

int char2_random_bytes(uint8_t *bytes, size_t size) {
    for (size_t done = 0, drawn; done < size; done += drawn) {
        drawn = draw_some(bytes + done, size - done);
        if (drawn == 0) {
            char2_wipe(bytes, size);
            return -1;
        }
    }
    return 0;
}

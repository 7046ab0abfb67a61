/* KangarooTwelve, which RFC 9861 calls KT128. For the library's own use.
 * Secret: all bytes. Public: sizes. */
#ifndef CHAR2_KANGAROO_TWELVE_H
#define CHAR2_KANGAROO_TWELVE_H

#include <stddef.h>
#include <stdint.h>

void char2_kangaroo_twelve(uint8_t *out, size_t out_size, const uint8_t *message,
                           size_t message_size, const uint8_t *custom, size_t custom_size);

#endif

/* Linux's header, which newlib lacks. */
#ifndef CTAUDIT_SYS_RANDOM_H
#define CTAUDIT_SYS_RANDOM_H

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

ssize_t getrandom(void *bytes, size_t size, unsigned flags);
int getentropy(void *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif

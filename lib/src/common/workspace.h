/* Heap memory for secrets: zeroed when it is handed out, and wiped when it is given back. */
#ifndef CHAR2_WORKSPACE_H
#define CHAR2_WORKSPACE_H

#include <stddef.h>

/* Returns null if there is no room. */
void *char2_workspace_new(size_t count, size_t size);

/* Takes null too. */
void char2_workspace_free(void *workspace);

#endif

/* A kept result is filed under the environment variables whose names occur in the program. So a
 * process under the seccomp filter also ends if it asks for a variable by a name that it has put
 * together. */
#include "../runtime.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int holds_constant(struct dl_phdr_info *module, size_t size, void *text) {
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)text - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && offset < segment->p_filesz)
            return 1;
    }
    return 0;
}

__attribute__((weak)) char *getenv(const char *name) {
    if (ctaudit_has_seccomp_filter && !dl_iterate_phdr(holds_constant, (void *)name)) _exit(1);
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* ctaudit starts no program with raised privileges. */
__attribute__((weak)) char *secure_getenv(const char *name) {
    return getenv(name);
}

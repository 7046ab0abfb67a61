/* Two things in a program mark secrets without calling us: Valgrind's inline requests, and the
 * rdrand and rdseed instructions. Each is overwritten, in memory only, with an instruction that
 * traps. Every engine then honours them alike, in prebuilt libraries too. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, MAX_SITES = 1 << 14, STUB_SIZE = 32 };

/* Volatile, or the compiler could copy the pattern into code, where we would find it. */
static const volatile uint8_t request_pattern[] = {0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7,
                                                   0x0d, 0x48, 0xc1, 0xc7, 0x3d, 0x48, 0xc1,
                                                   0xc7, 0x33, 0x48, 0x87, 0xdb};
static const uint8_t ud2[] = {0x0f, 0x0b};

typedef struct {
    uint8_t *address;
    uint8_t *stub; /* Stands in for rdrand or rdseed; null for a request. */
    uint8_t original[sizeof ud2];
    unsigned declassified[2]; /* How often it has trapped to do so, outside CT_RUN and inside. */
} site;

static site sites[MAX_SITES];
static size_t site_count;
static unsigned declassify_ration;

greg_t *ctaudit_trapped_registers;

static void protect(void *bytes, size_t size, int protection) {
    size_t slack = (uintptr_t)bytes % PAGE;
    if (mprotect((uint8_t *)bytes - slack, size + slack, protection) != 0)
        ctaudit_fail("this system does not let the runtime change its own pages", "");
}

void ctaudit_make_writable(void *bytes, size_t size) {
    protect(bytes, size, PROT_READ | PROT_WRITE | PROT_EXEC);
}

void ctaudit_guard_page(void *page) {
    protect(page, PAGE, PROT_NONE);
}

void ctaudit_handle_signal(int number, void (*handler)(int, siginfo_t *, void *)) {
    enum { STACK_SIZE = 1 << 18 };
    static stack_t stack;
    if (!stack.ss_sp) {
        stack.ss_sp = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        stack.ss_size = STACK_SIZE;
        sigaltstack(&stack, NULL);
    }
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(number, &action, NULL);
}

static void add_site(uint8_t *address, uint8_t *stub) {
    if (site_count == MAX_SITES) ctaudit_fail("the program has too many Valgrind requests", "");
    sites[site_count++] = (site){address, stub, {address[0], address[1]}, {0, 0}};
    ctaudit_make_writable(address, sizeof ud2);
    memcpy(address, ud2, sizeof ud2);
    ctaudit_valgrind_request(CTAUDIT_DISCARD_TRANSLATIONS, (uintptr_t)address, sizeof ud2);
}

/* A signal handler cannot give a register Memcheck's taint, so rdrand resumes in a stub that loads
 * it from memory. The stub's page holds: code, the address to go on at, the random word. */
static void trap_hardware_random(uint8_t *address) {
    uint8_t *stub =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (stub == MAP_FAILED) ctaudit_fail("cannot map a page for rdrand", "");
    size_t prefixes = 0;
    for (; address[prefixes] != 0x0f; prefixes++) {
        uint8_t prefix = address[prefixes];
        /* REX.B names rdrand's register, and REX.R that of mov. */
        stub[prefixes] = (prefix & 0xf0) == 0x40 ? (prefix & 0x48) | (prefix & 1) << 2 : prefix;
    }
    uint8_t destination = address[prefixes + 2] & 7;
    uint8_t *resume = address + prefixes + 3;
    uint8_t word_offset = (uint8_t)(STUB_SIZE + 8 - (prefixes + 6));
    uint8_t resume_offset = (uint8_t)(STUB_SIZE - (prefixes + 13));
    const uint8_t load[] = {0x8b, (uint8_t)(destination << 3 | 5), word_offset, 0, 0, 0};
    const uint8_t set_carry_and_jump[] = {0xf9, 0xff, 0x25, resume_offset, 0, 0, 0};
    memcpy(stub + prefixes, load, sizeof load);
    memcpy(stub + prefixes + sizeof load, set_carry_and_jump, sizeof set_carry_and_jump);
    memcpy(stub + STUB_SIZE, (const void *)&resume, sizeof resume);
    add_site(address, stub);
}

static void trap_requests(uint8_t *code, size_t size) {
    uint8_t pattern[sizeof request_pattern];
    for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = request_pattern[i];
    uint8_t *own_start = (uint8_t *)(uintptr_t)ctaudit_valgrind_call, *end = code + size;
    bool own_is_ahead = own_start >= code && own_start < end;
    for (; (code = memmem(code, (size_t)(end - code), pattern, sizeof pattern));
         code += sizeof pattern) {
        if (own_is_ahead && code >= own_start)
            own_is_ahead = false;
        else
            add_site(code, NULL);
    }
}

/* Finding rdrand takes a disassembler, so the tool lists the sites, one "OFFSET FILE" a line. */
static void trap_listed_sites(const struct dl_phdr_info *module) {
    size_t length = strlen(module->dlpi_name);
    for (char *line = getenv("CTAUDIT_RDRAND_SITES"); line && *line;) {
        uintptr_t offset = strtoul(line, &line, 10);
        char *file = line + 1, *end = strchrnul(file, '\n');
        if ((size_t)(end - file) == length && memcmp(file, module->dlpi_name, length) == 0)
            trap_hardware_random((uint8_t *)(module->dlpi_addr + offset));
        line = *end ? end + 1 : end;
    }
}

static int trap_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    static const char *const not_under_test[] = {"/vgpreload_", "/libc.so", "/ld-linux", "vdso"};
    for (size_t i = 0; i < COUNT_OF(not_under_test); i++)
        if (strstr(module->dlpi_name, not_under_test[i])) return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            trap_requests((uint8_t *)(module->dlpi_addr + segment->p_vaddr), segment->p_filesz);
    }
    trap_listed_sites(module);
    return 0;
}

static void apply_ration(const site *trap) {
    bool is_spent = trap->declassified[ctaudit_run_depth > 0] >= declassify_ration;
    const uint8_t *wanted = is_spent ? trap->original : ud2;
    /* A store to code flushes the pipeline, even if it changes nothing. */
    if (memcmp(trap->address, wanted, sizeof ud2) != 0) memcpy(trap->address, wanted, sizeof ud2);
}

void ctaudit_ration_declassify_traps(unsigned uses) {
    declassify_ration = uses;
    for (const site *trap = sites; trap < sites + site_count; trap++)
        if (trap->declassified[0] || trap->declassified[1]) apply_ration(trap);
}

static void serve_request(site *trap, greg_t *registers) {
    const uintptr_t *words = (const uintptr_t *)registers[REG_RAX];
    switch (words[0]) {
    case CTAUDIT_RUNNING_ON_VALGRIND:
        registers[REG_RDX] = 1;
        break;
    case CTAUDIT_MAKE_MEM_UNDEFINED:
        ctaudit_classify_named((void *)words[1], words[2], "VALGRIND_MAKE_MEM_UNDEFINED");
        registers[REG_RDX] = -1; /* As Memcheck answers; libraries tell it from other tools so. */
        break;
    case CTAUDIT_MAKE_MEM_DEFINED:
    case CTAUDIT_MAKE_MEM_DEFINED_IF_ADDRESSABLE:
        ctaudit_declassify_at((void *)words[1], words[2], (uintptr_t)trap->address);
        if (ctaudit_current_mode->retire_declassify_traps &&
            ctaudit_target_style() != CTAUDIT_WHOLE) {
            trap->declassified[ctaudit_run_depth > 0]++;
            apply_ration(trap);
        }
        registers[REG_RDX] = -1;
        break;
    case CTAUDIT_SET_VBITS:
        ctaudit_fail("uses VALGRIND_SET_VBITS", "mark whole bytes, with MAKE_MEM_UNDEFINED");
    case CTAUDIT_CHANGE_ERROR_DISABLEMENT: /* Only a baseline may silence a finding. */
        break;
    default:
        registers[REG_RDX] = (greg_t)ctaudit_valgrind_call(words, (uintptr_t)registers[REG_RDX]);
    }
    registers[REG_RIP] += sizeof request_pattern;
}

static void on_trap(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    for (site *trap = sites; trap < sites + site_count; trap++) {
        if ((greg_t)trap->address != registers[REG_RIP]) continue;
        const ctaudit_mode *mode = ctaudit_current_mode;
        /* Before its first mark, a whole program has nothing for a mode to see. */
        bool is_early = ctaudit_run_is_pending && !trap->stub &&
                        *(const uintptr_t *)registers[REG_RAX] != CTAUDIT_MAKE_MEM_UNDEFINED;
        if (!is_early && mode->intercept_trap && mode->intercept_trap(info, context)) return;
        ctaudit_trapped_registers = registers;
        if (trap->stub) {
            ctaudit_random_named(trap->stub + STUB_SIZE + 8, 8, "rdrand");
            if (mode->hardware_random) mode->hardware_random();
            registers[REG_RIP] = (greg_t)trap->stub;
        } else {
            serve_request(trap, registers);
        }
        ctaudit_trapped_registers = NULL;
        return;
    }
    ctaudit_report_crash(number, info, context);
}

void ctaudit_install_traps(void) {
    ctaudit_handle_signal(SIGILL, on_trap);
    dl_iterate_phdr(trap_module, NULL);
}

void ctaudit_remove_traps(void) {
    for (size_t i = 0; i < site_count; i++) memcpy(sites[i].address, sites[i].original, sizeof ud2);
    for (; site_count > 0; site_count--)
        protect(sites[site_count - 1].address, sizeof ud2, PROT_READ | PROT_EXEC);
}

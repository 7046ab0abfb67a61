/* Three things in a program mark secrets without calling us: Valgrind's inline requests, the rdrand
 * and rdseed instructions, and a system call for random bytes. Each is overwritten, in memory only,
 * with an instruction that traps. Every engine then honours them alike, in prebuilt libraries and
 * in those that the target loads. The tool may also have cpuid and xgetbv trapped, to pose as
 * another CPU. */
#include "../runtime.h"

#include <string.h>
#include <sys/mman.h>

enum { MAX_SITES = 1 << 14, MAX_MODULES = 1024, STUB_SIZE = 32 };

/* Volatile, or the compiler could copy these into code, where we would find them. */
static const volatile uint8_t request_pattern[] = {0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7,
                                                   0x0d, 0x48, 0xc1, 0xc7, 0x3d, 0x48, 0xc1,
                                                   0xc7, 0x33, 0x48, 0x87, 0xdb};
static const volatile uint8_t cpuid[] = {0x0f, 0xa2}, xgetbv_second_byte = 0x01;
static const volatile uint8_t system_call_second_byte = 0x05;
static const uint8_t ud2[] = {0x0f, 0x0b};
/* A retired request still answers as Memcheck does: or rdx, -1; jmp past the request. */
static const uint8_t retired[] = {0x48, 0x83, 0xca, 0xff, 0xeb, sizeof request_pattern - 6};

typedef enum { REQUEST, HARDWARE_RANDOM, SYSTEM_CALL, CPUID, XGETBV, LOADER } site_kind;

typedef struct {
    site_kind kind;
    uint8_t *address;
    uint8_t *stub; /* Runs in the place of rdrand, rdseed or syscall. */
    uint8_t original[sizeof retired];
    unsigned declassified[2]; /* How often it has trapped to do so, outside CT_RUN and inside. */
} site;

typedef struct {
    uintptr_t start, end;
    bool is_loaded;
} module;

static site sites[MAX_SITES];
static module modules[MAX_MODULES];
static size_t site_count, module_count;
static unsigned declassify_ration;

bool ctaudit_has_requests;
greg_t *ctaudit_trapped_registers;

void ctaudit_handle_signal(int number, void (*handler)(int, siginfo_t *, void *)) {
    enum { STACK_SIZE = 1 << 18 };
    static stack_t stack;
    if (!stack.ss_sp) {
        stack.ss_sp = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        stack.ss_size = STACK_SIZE;
        sigaltstack(&stack, NULL);
    }
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    ctaudit_libc_sigaction(number, &action, NULL);
}

static size_t patch_size(const site *trap) {
    return trap->kind == REQUEST ? sizeof retired : sizeof ud2;
}

static void add_site(site_kind kind, uint8_t *address, uint8_t *stub) {
    if (site_count == MAX_SITES) ctaudit_fail("the program has too many Valgrind requests", "");
    site *trap = &sites[site_count++];
    *trap = (site){.kind = kind, .address = address, .stub = stub};
    memcpy(trap->original, address, patch_size(trap));
    ctaudit_make_writable(address, patch_size(trap));
    ctaudit_patch_code(address, ud2, sizeof ud2);
    ctaudit_has_requests |= kind == REQUEST;
}

static uint8_t *new_stub(void) {
    uint8_t *stub =
        mmap(NULL, CTAUDIT_PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (stub == MAP_FAILED) ctaudit_fail("cannot map a page for a trapped instruction", "");
    return stub;
}

/* A call that asks for no random bytes is made in a stub, since some cannot be made in a handler.
 * The stub is the instruction, and a jump through the address that follows it. */
static void trap_system_call(uint8_t *address) {
    const uint8_t jump[] = {0xff, 0x25, 0, 0, 0, 0};
    uint8_t *stub = new_stub(), *resume = address + sizeof ud2;
    memcpy(stub, address, sizeof ud2);
    memcpy(stub + sizeof ud2, jump, sizeof jump);
    memcpy(stub + sizeof ud2 + sizeof jump, (const void *)&resume, sizeof resume);
    add_site(SYSTEM_CALL, address, stub);
}

/* A signal handler cannot give a register Memcheck's taint, so rdrand resumes in a stub that loads
 * it from memory. The stub's page holds: code, the address to go on at, the random word. */
static void trap_hardware_random(uint8_t *address) {
    uint8_t *stub = new_stub();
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
    add_site(HARDWARE_RANDOM, address, stub);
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
            add_site(REQUEST, code, NULL);
    }
}

static bool is_under_test(const char *path) {
    static const char *const others[] = {"/vgpreload_", "/libc.so", "/ld-linux", "vdso"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strstr(path, others[i])) return false;
    return true;
}

/* Finding an instruction takes a disassembler, so the tool answers with their offsets. */
static void announce_and_trap(const struct dl_phdr_info *loaded, const module *span) {
    ctaudit_event_begin("module");
    ctaudit_event_text("path", loaded->dlpi_name);
    ctaudit_event_int("base", (int64_t)loaded->dlpi_addr);
    ctaudit_event_int("start", (int64_t)span->start);
    ctaudit_event_int("end", (int64_t)span->end);
    ctaudit_event_int("is_under_test", is_under_test(loaded->dlpi_name));
    for (size_t count = ctaudit_ask(); count > 0; count--) {
        uint8_t *address = (uint8_t *)(loaded->dlpi_addr + ctaudit_next_answer());
        if (address[0] == cpuid[0] && address[1] == cpuid[1])
            add_site(CPUID, address, NULL);
        else if (address[1] == xgetbv_second_byte)
            add_site(XGETBV, address, NULL);
        else if (address[1] == system_call_second_byte)
            trap_system_call(address);
        else
            trap_hardware_random(address);
    }
    for (size_t i = 0; i < loaded->dlpi_phnum && is_under_test(loaded->dlpi_name); i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            trap_requests((uint8_t *)(loaded->dlpi_addr + segment->p_vaddr), segment->p_filesz);
    }
}

static int visit_module(struct dl_phdr_info *loaded, size_t size, void *unused) {
    (void)size, (void)unused;
    module span = {UINTPTR_MAX, 0, true};
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD) continue;
        if (start < span.start) span.start = start;
        if (start + segment->p_memsz > span.end) span.end = start + segment->p_memsz;
    }
    for (module *known = modules; known < modules + module_count; known++)
        if (known->start == span.start) return known->is_loaded = true, 0;
    if (module_count == MAX_MODULES) ctaudit_fail("loads too many libraries", "");
    modules[module_count++] = span;
    announce_and_trap(loaded, &span);
    return 0;
}

static void follow_modules(void) {
    for (size_t i = 0; i < module_count; i++) modules[i].is_loaded = false;
    dl_iterate_phdr(visit_module, NULL);
    for (size_t i = module_count; i-- > 0;) {
        if (modules[i].is_loaded) continue;
        for (size_t j = site_count; j-- > 0;)
            if ((uintptr_t)sites[j].address - modules[i].start < modules[i].end - modules[i].start)
                sites[j] = sites[--site_count];
        modules[i] = modules[--module_count];
    }
}

void ctaudit_event_modules(void) {
    uintptr_t starts[MAX_MODULES];
    for (size_t i = 0; i < module_count; i++) starts[i] = modules[i].start;
    ctaudit_event_addresses("modules", starts, module_count);
}

static void apply_ration(const site *trap) {
    bool is_spent = trap->declassified[ctaudit_run_depth > 0] >= declassify_ration;
    const uint8_t *wanted = is_spent ? retired : ud2;
    /* A store to code flushes the pipeline, even if it changes nothing. */
    if (memcmp(trap->address, wanted, sizeof ud2) != 0)
        memcpy(trap->address, wanted, is_spent ? sizeof retired : sizeof ud2);
}

void ctaudit_ration_declassify_traps(unsigned uses) {
    declassify_ration = uses;
    for (const site *trap = sites; trap < sites + site_count; trap++)
        if (trap->declassified[0] || trap->declassified[1]) apply_ration(trap);
}

static void serve_request(site *trap, greg_t *registers) {
    const uintptr_t *words = (const uintptr_t *)registers[REG_RAX];
    bool declassifies =
        words[0] == CTAUDIT_MAKE_MEM_DEFINED || words[0] == CTAUDIT_MAKE_MEM_DEFINED_IF_ADDRESSABLE;
    registers[REG_RDX] = (greg_t)ctaudit_serve_request(words, (uintptr_t)registers[REG_RDX],
                                                       (uintptr_t)trap->address);
    registers[REG_RIP] += sizeof request_pattern;
    if (declassifies && ctaudit_current_mode->retire_declassify_traps &&
        ctaudit_target_style() != CTAUDIT_WHOLE) {
        trap->declassified[ctaudit_run_depth > 0]++;
        apply_ration(trap);
    }
}

static void serve_mark(site *trap, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const ctaudit_mode *mode = ctaudit_current_mode;
    const long number = registers[REG_RAX];
    const long argument[6] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX]};
    bool is_call = trap->kind == SYSTEM_CALL;
    const char *source = is_call ? ctaudit_entropy_source(number, argument) : NULL;
    if (is_call && !source) {
        registers[REG_RIP] = (greg_t)trap->stub;
        return;
    }
    /* Before its first mark, a whole program has nothing for a mode to see. */
    bool is_early = ctaudit_run_is_pending && trap->kind == REQUEST &&
                    *(const uintptr_t *)registers[REG_RAX] != CTAUDIT_MAKE_MEM_UNDEFINED;
    if (!is_early && mode->intercept_trap && mode->intercept_trap(info, context)) return;
    ctaudit_trapped_registers = registers;
    if (source) {
        registers[REG_RAX] = ctaudit_draw_for_call(number, argument, source);
        registers[REG_RIP] += sizeof ud2;
    } else if (trap->kind == HARDWARE_RANDOM) {
        ctaudit_draw(trap->stub + STUB_SIZE + 8, 8, "rdrand");
        if (mode->hardware_random) mode->hardware_random();
        registers[REG_RIP] = (greg_t)trap->stub;
    } else {
        serve_request(trap, registers);
    }
    ctaudit_trapped_registers = NULL;
}

/* The dynamic linker calls an empty function for debuggers to break on. It does so when it has
 * mapped a library, and before it runs that library's constructors; also before it unmaps one. */
static void serve_loader(greg_t *registers) {
    ctaudit_restore_lacked();
    if (_r_debug.r_state == RT_CONSISTENT) follow_modules(), ctaudit_update_lacked();
    registers[REG_RIP] = *(const greg_t *)registers[REG_RSP];
    registers[REG_RSP] += sizeof(greg_t);
}

static void on_trap(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    site *trap = sites;
    while (trap < sites + site_count && (greg_t)trap->address != registers[REG_RIP]) trap++;
    bool is_programs = trap == sites + site_count || ctaudit_is_lacked(registers[REG_RIP]);
    if (is_programs && ctaudit_pass_on_trap(info, context)) return;
    if (is_programs)
        ctaudit_report_crash(number, info, context);
    else if (trap->kind == XGETBV)
        ctaudit_serve_xgetbv(registers);
    else if (trap->kind == LOADER)
        serve_loader(registers);
    else if (trap->kind == CPUID)
        ctaudit_serve_cpuid(registers);
    else
        serve_mark(trap, info, context);
}

void ctaudit_install_traps(void) {
    ctaudit_handle_signal(SIGILL, on_trap);
    follow_modules();
    if (_r_debug.r_brk) add_site(LOADER, (uint8_t *)_r_debug.r_brk, NULL);
}

void ctaudit_remove_traps(void) {
    for (const site *trap = sites; trap < sites + site_count; trap++)
        memcpy(trap->address, trap->original, patch_size(trap));
    for (; site_count > 0; site_count--) {
        const site *trap = &sites[site_count - 1];
        ctaudit_protect(trap->address, patch_size(trap), PROT_READ | PROT_EXEC);
    }
    ctaudit_has_requests = false;
}

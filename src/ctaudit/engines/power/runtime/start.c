/* Runs one target on the simulated Cortex-M4. */
#include <ctaudit.h>
#include <string.h>

/* The simulator does the work of these when it reaches them, so they leak nothing. */
#define SERVICE(name) ".global " #name "\n.thumb_func\n" #name ": bx lr\n"
#define NAMED_SERVICE(name) SERVICE(name) SERVICE(name##_named)
// clang-format off
__asm__(".pushsection .text.ctaudit_services, \"ax\"\n.balign 2\n"
        "ctaudit_services_start:\n"
        NAMED_SERVICE(ctaudit_secret) NAMED_SERVICE(ctaudit_public) NAMED_SERVICE(ctaudit_random)
        NAMED_SERVICE(ctaudit_classify) NAMED_SERVICE(ctaudit_require)
        SERVICE(ctaudit_declassify) SERVICE(ctaudit_output) SERVICE(ctaudit_equal)
        SERVICE(ctaudit_needs) SERVICE(ctaudit_class) SERVICE(ctaudit_stand_in)
        SERVICE(ctaudit_run_begin) SERVICE(ctaudit_run_end) SERVICE(ctaudit_absent)
        "ctaudit_services_end:\n.popsection");
// clang-format on

typedef void (*constructor)(void);
extern const constructor constructors_start[] __asm__("__init_array_start");
extern const constructor constructors_end[] __asm__("__init_array_end");
void ctaudit_absent(void);

static const char *wanted_name;
static size_t wanted_value;
static void (*wanted_body)(size_t);

void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count) {
    (void)file, (void)line;
    if (strcmp(name, wanted_name) != 0) return;
    if (!value_count) wanted_body = body;
    for (size_t i = 0; i < value_count; i++) {
        if (values[i] == wanted_value) wanted_body = body;
    }
}

void ctaudit_start(const char *name, size_t value) {
    wanted_name = name;
    wanted_value = value;
    for (const constructor *each = constructors_start; each != constructors_end; each++) (*each)();
    if (wanted_body) {
        wanted_body(value);
    } else {
        ctaudit_absent();
    }
}

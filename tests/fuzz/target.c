#include "target.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef FUZZ_WITH_ASAN
/* Huge sizes must reach stf as a failed allocation. Clang links libFuzzer's libstdc++ before a
 * shared ASan, which still precedes libc. tests/meson.build explains the others. */
const char *asan_defaults(void) __asm__("__asan_default_options");
const char *asan_defaults(void) {
    return "allocator_may_return_null=1:verify_asan_link_order=0:"
           "protect_shadow_gap=0:intercept_tls_get_addr=0";
}
#endif

void give_up(const char *file, int line, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "\n%s\n", sim_violation() ? sim_violation() : "");
    abort();
}

static void *fixture;

static void remove_folder(void) {
    require(fixture_setup_bare(&fixture) == 0 && reports_teardown(&fixture) == 0,
            "cannot remove the scratch folder");
}

/* The folder itself stays, as making one takes longer than most inputs do. */
static void empty_folder(void) {
    glob_t found = {0};
    if (glob(path_of("*"), GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            require(remove(found.gl_pathv[i]) == 0, "cannot remove %s", found.gl_pathv[i]);
    globfree(&found);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc;
    /* Entering the world and a teardown between them unset all of stf's variables. */
    require(world_enter(1, *argv) == 0 && folder_setup(&fixture) == 0 &&
                reports_teardown(&fixture) == 0,
            "cannot set up");
    require(folder_setup(&fixture) == 0 && atexit(remove_folder) == 0,
            "cannot make a scratch folder");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fixture_setup_bare(&fixture);
    fuzz_target(fixture, &(struct input){bytes, size, 0});
    require(fixture_teardown(&fixture) == 0, "the teardown failed");
    empty_folder();
    return 0;
}

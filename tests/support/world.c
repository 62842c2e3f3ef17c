#include "world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

static enum world current = TEST_SIM ? WORLD_SIM : WORLD_HOST;

enum world world(void) {
    return current;
}

const char *world_name(void) {
    static const char *const names[] = {"sim", "host", "gpu"};
    return names[current];
}

stf_backend world_backend(void) {
    if (!world_has_cuda())
        return STF_HOST_BACKEND;
    return world_setting("STF_TEST_STREAM", 0) != 0 ? STF_STREAM_BACKEND : STF_GRAPH_BACKEND;
}

void require_graphs(void) {
    if (world_backend() != STF_GRAPH_BACKEND)
        skip();
}

void require_cuda(void) {
    if (!world_has_cuda())
        skip();
}

uint64_t world_setting(const char *variable, uint64_t fallback) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return fallback;
    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (errno != 0 || *end != '\0')
        fail_msg("%s must be a number, not '%s'", variable, text);
    return value;
}

static bool has_gpu(void) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || count == 0)
        print_message("skipped: no GPU (%s)\n", cudaGetErrorName(error));
    return error == cudaSuccess && count != 0;
}

int world_enter(int argc, char **argv) {
    int next = 1;
    if (!TEST_SIM) {
        const char *name = next < argc ? argv[next++] : "";
        current = strcmp(name, "gpu") == 0 ? WORLD_GPU : WORLD_HOST;
        if (strcmp(name, world_name()) != 0) {
            print_error("usage: %s host|gpu [PATTERN]\n", argv[0]);
            return EXIT_USAGE;
        }
    }
    if (next < argc && argv[next][0] == '!')
        cmocka_set_skip_filter(argv[next] + 1);
    else if (next < argc)
        cmocka_set_test_filter(argv[next]);

    /* The caller's environment must not decide what is tested. */
    static const char *const settings[] = {"STF_CACHE",      "STF_BACKEND", "STF_EXECUTION",
                                           "STF_PASSES_OFF", "STF_FUSION",  "STF_TIME_ALL",
                                           "STF_COMPILE_FOR"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (unsetenv(settings[i]) != 0)
            return EXIT_FAILURE;
#if !TEST_SIM
    /* A suite that is started by hand keeps out of the home folder too. */
    if (setenv("STF_CACHE_DIR", TEST_DISK_CACHE, 0) != 0)
        return EXIT_FAILURE;
#endif
    const char *backend = world_backend() == STF_HOST_BACKEND ? "host" : "stream";
    if (world_backend() != STF_GRAPH_BACKEND && setenv("STF_BACKEND", backend, 1) != 0)
        return EXIT_FAILURE;
    return current == WORLD_GPU && !has_gpu() ? EXIT_SKIPPED : 0;
}

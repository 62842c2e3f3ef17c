#define _GNU_SOURCE /* dladdr */

#include "graph/jit/nvrtc_library.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct candidate {
    void *library;  /* NULL if there is none */
    void *builtins; /* likewise */
    int version;    /* as CUDART_VERSION counts */
};

static void *open_beside(const char *neighbour, const char *file) {
    const char *slash = strrchr(neighbour, '/');
    char path[PATH_MAX];
    if (!slash || (size_t)snprintf(path, sizeof path, "%.*s/%s", (int)(slash - neighbour),
                                   neighbour, file) >= sizeof path)
        return NULL;
    return dlopen(path, RTLD_NOW);
}

/* NVRTC opens its builtins by name when it first compiles, and has no search path of its own. The
 * loader answers that with a library of the name that is already loaded. */
static void *open_builtins(const void *function, int major, int minor) {
    char file[64];
    char target[PATH_MAX];
    Dl_info found;
    void *builtins = NULL;
    (void)snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", major, minor);
    if (dladdr(function, &found) != 0 && found.dli_fname) {
        builtins = open_beside(found.dli_fname, file);
        if (!builtins && realpath(found.dli_fname, target))
            builtins = open_beside(target, file);
    }
    return builtins ? builtins : dlopen(file, RTLD_NOW);
}

/* Sets the error if there is none. */
static struct candidate open_candidate(const char *path, struct stfi_error *error) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        stfi_error_set(error, STF_ERROR_COMPILE, "NVRTC could not be loaded: %s", dlerror());
        return (struct candidate){0};
    }
    void *function = dlsym(library, "nvrtcVersion");
    __typeof__(nvrtcVersion) *get_version = NULL;
    memcpy(&get_version, &function, sizeof function);
    int major = 0;
    int minor = 0;
    if (get_version && get_version(&major, &minor) == NVRTC_SUCCESS)
        return (struct candidate){library, open_builtins(function, major, minor),
                                  1000 * major + 10 * minor};
    (void)dlclose(library);
    stfi_error_set(error, STF_ERROR_COMPILE, "%s has no nvrtcVersion that works", path);
    return (struct candidate){0};
}

static void close_candidate(struct candidate candidate) {
    if (candidate.library)
        (void)dlclose(candidate.library);
    if (candidate.builtins)
        (void)dlclose(candidate.builtins);
}

static bool is_better(struct candidate a, struct candidate b) {
    return !a.builtins == !b.builtins ? a.version > b.version : a.builtins != NULL;
}

stf_status stfi_nvrtc_open(void **library, struct stfi_error *error) {
    char path[sizeof STFI_TOOLKIT_LIBRARIES + 32];
    (void)snprintf(path, sizeof path, "%s/libnvrtc.so.%d", STFI_TOOLKIT_LIBRARIES,
                   CUDART_VERSION / 1000);
    struct stfi_error missing = {0};
    struct candidate best = open_candidate(path + sizeof STFI_TOOLKIT_LIBRARIES, &missing);
    if ((!best.builtins || best.version < CUDART_VERSION) && *STFI_TOOLKIT_LIBRARIES != '\0') {
        const struct candidate toolkits = open_candidate(path, &missing);
        const bool wins = is_better(toolkits, best);
        close_candidate(wins ? best : toolkits);
        best = wins ? toolkits : best;
    }
    *library = best.library;
    return best.library ? STF_OK : stfi_fail(error, STF_ERROR_COMPILE, "%s", missing.message);
}

#include "graph/jit/nvrtc.h"

#include "graph/body_macros_text.h"
#include "graph/dialect_text.h"
#include "graph/jit/nvrtc_library.h"
#include "graph/math_text.h"
#include "graph/prelude_text.h"
#include "graph/sweeps_text.h"
#include "lib/base/process.h"

#include <stf/loop.h>

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPANDED(macro) STF_TEXT_(macro)

/* clang-format off */
#define FUNCTIONS(X) \
    X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) \
    X(nvrtcGetPTXSize) X(nvrtcGetPTX)
/* clang-format on */
#define DECLARE(name) __typeof__(name) *name;
#define LOCATE(name) {#name, offsetof(struct nvrtc, name)},

/* NVRTC(error, nvrtcFunction, arguments...) calls it and yields a status. */
#define NVRTC(error, function, ...) check((error), #function, nvrtc.function(__VA_ARGS__))

enum { MAX_ARCHITECTURES = 128 };

static struct nvrtc {
    FUNCTIONS(DECLARE)
    bool loaded;
    bool has_compiled;
} nvrtc;

/* NVRTC crashes once its own exit handlers have run. They are registered by its first compiles, up
 * to the first that succeeds, so one that is registered after those runs before them. */
static atomic_bool has_shut_down;

/* Compiles hold this, and so take turns, until one has succeeded. Later ones only count themselves
 * under it. A child of fork that inherits a count may find NVRTC's own locks held for good. */
static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static unsigned compiling;
static unsigned compiling_fork_count;

static void note_shutdown(void) {
    has_shut_down = true;
}

static stf_status check(struct stfi_error *error, const char *call, nvrtcResult result) {
    if (result == NVRTC_SUCCESS)
        return STF_OK;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return stfi_fail_host_memory(error, "NVRTC");
    return stfi_fail(error, STF_ERROR_COMPILE, "%s failed: %s", call,
                     nvrtc.nvrtcGetErrorString(result));
}

static stf_status load(struct stfi_error *error) {
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {FUNCTIONS(LOCATE)};
    void *library = NULL;
    const stf_status status = stfi_nvrtc_open(&library, error);
    if (status != STF_OK)
        return status;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function) {
            (void)dlclose(library);
            return stfi_fail(error, STF_ERROR_COMPILE, "NVRTC has no %s", functions[i].name);
        }
        memcpy((unsigned char *)&nvrtc + functions[i].offset, &function, sizeof function);
    }
    nvrtc.loaded = true;
    return STF_OK;
}

/* The newest that NVRTC knows and the device can run. */
static stf_status choose_architecture(int capability, int *chosen, struct stfi_error *error) {
    int known[MAX_ARCHITECTURES];
    int count = 0;
    *chosen = capability;
    stf_status status = NVRTC(error, nvrtcGetNumSupportedArchs, &count);
    if (status != STF_OK || count > MAX_ARCHITECTURES)
        return status;
    status = NVRTC(error, nvrtcGetSupportedArchs, known);
    for (int i = 0; status == STF_OK && i < count && known[i] <= capability; i++)
        *chosen = known[i]; /* they rise */
    return status;
}

static stf_status fail_with_log(nvrtcProgram unit, nvrtcResult result, struct stfi_error *error) {
    size_t size = 0;
    char *log = NULL;
    if (nvrtc.nvrtcGetProgramLogSize(unit, &size) == NVRTC_SUCCESS && size > 1)
        log = malloc(size);
    const stf_status status = log && nvrtc.nvrtcGetProgramLog(unit, log) == NVRTC_SUCCESS
                                  ? stfi_fail(error, STF_ERROR_COMPILE, "NVRTC says:\n%s", log)
                                  : check(error, "nvrtcCompileProgram", result);
    free(log);
    return status;
}

static stf_status take_image(nvrtcProgram unit, bool native, void **image,
                             struct stfi_error *error) {
    size_t size = 0;
    stf_status status = native ? NVRTC(error, nvrtcGetCUBINSize, unit, &size)
                               : NVRTC(error, nvrtcGetPTXSize, unit, &size);
    if (status != STF_OK)
        return status;
    char *bytes = malloc(size);
    if (!bytes)
        return stfi_fail_host_memory(error, "a compiled loop");
    status =
        native ? NVRTC(error, nvrtcGetCUBIN, unit, bytes) : NVRTC(error, nvrtcGetPTX, unit, bytes);
    if (status == STF_OK)
        *image = bytes;
    else
        free(bytes);
    return status;
}

static stf_status compile(const struct stfi_program *program, int capability, void **image,
                          struct stfi_error *error) {
    const char *const names[] = {STFI_PRELUDE,  "sweeps.cuh", STFI_BODY_MACROS,
                                 "dialect.cuh", "math.cuh",   "body_common.cuh"};
    const char *const headers[] = {(const char *)prelude_text,     (const char *)sweeps_text,
                                   (const char *)body_macros_text, (const char *)dialect_text,
                                   (const char *)math_text,        EXPANDED(STF_BODY_COMMON_)};
    int architecture = 0;
    nvrtcProgram unit = NULL;
    if (has_shut_down)
        return stfi_fail(error, STF_ERROR_COMPILE, "NVRTC has shut down, as the process is ending");
    stf_status status = nvrtc.loaded ? STF_OK : load(error);
    if (status == STF_OK)
        status = choose_architecture(capability, &architecture, error);
    if (status == STF_OK)
        status = NVRTC(error, nvrtcCreateProgram, &unit, program->text, "loop",
                       (int)(sizeof names / sizeof *names), headers, names);
    if (status != STF_OK)
        return status;

    const bool native = architecture == capability;
    char target[32];
    (void)snprintf(target, sizeof target, "-arch=%s_%d", native ? "sm" : "compute", architecture);
    const char *standard = strstr(program->text, STFI_CPP20_MARK) ? "-std=c++20" : "-std=c++17";
    /* Warnings would crowd the errors out of the message. */
    const char *const options[] = {target, standard, "-default-device", "-w",
                                   program->strict ? "-fmad=false" : "-fmad=true"};
    const nvrtcResult result =
        nvrtc.nvrtcCompileProgram(unit, (int)(sizeof options / sizeof *options), options);
    status = result == NVRTC_SUCCESS ? take_image(unit, native, image, error)
                                     : fail_with_log(unit, result, error);
    (void)nvrtc.nvrtcDestroyProgram(&unit); /* fails only for a program that is not one */
    if (!nvrtc.has_compiled)
        nvrtc.has_compiled = atexit(note_shutdown) == 0 && result == NVRTC_SUCCESS;
    return status;
}

stf_status stfi_nvrtc_compile(const struct stfi_program *program, int capability, void **image,
                              struct stfi_error *error) {
    const bool locked = stfi_lock_take(&lock);
    if (!locked || (compiling != 0 && compiling_fork_count != stfi_fork_count)) {
        if (locked)
            stfi_lock_release(&lock);
        return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    }
    compiling++;
    compiling_fork_count = stfi_fork_count;

    const bool runs_beside_others = nvrtc.has_compiled;
    if (runs_beside_others)
        stfi_lock_release(&lock);
    const stf_status status = compile(program, capability, image, error);
    if (runs_beside_others)
        (void)stfi_lock_take(&lock); /* it was not lost above */
    compiling--;
    stfi_lock_release(&lock);
    return status;
}

#include "graph/jit/nvrtc.h"

#include "graph/bins_text.h"
#include "graph/body_functions_text.h"
#include "graph/body_macros_text.h"
#include "graph/dialect_text.h"
#include "graph/jit/nvrtc_library.h"
#include "graph/math_text.h"
#include "graph/prelude_text.h"
#include "graph/scans_text.h"
#include "graph/strips_text.h"
#include "graph/sweeps_text.h"
#include "graph/teams_text.h"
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

enum { MAX_ARCHITECTURES = 128, MAX_FLAGS = 12, FIRST_WITH_CACHE = 12090 };

static const char *const header_names[] = {STFI_PRELUDE,  "sweeps.cuh",        STFI_BODY_MACROS,
                                           "dialect.cuh", "math.cuh",          "body_common.cuh",
                                           STFI_STRIPS,   STFI_BODY_FUNCTIONS, STFI_TEAMS,
                                           STFI_BINS,     STFI_SCANS};
static const char *const headers[] = {
    (const char *)prelude_text, (const char *)sweeps_text,         (const char *)body_macros_text,
    (const char *)dialect_text, (const char *)math_text,           EXPANDED(STF_BODY_COMMON_),
    (const char *)strips_text,  (const char *)body_functions_text, (const char *)teams_text,
    (const char *)bins_text,    (const char *)scans_text};

enum { HEADER_COUNT = sizeof headers / sizeof *headers };

static struct nvrtc {
    FUNCTIONS(DECLARE)
    bool loaded;
    bool has_compiled[2]; /* in full, and with the front end alone */
} nvrtc;

/* NVRTC crashes once its own exit handlers have run. They are registered by its first compiles, up
 * to the first of each kind that succeeds, so one that is registered after those runs before them.
 * A later handler may still submit loops, and so gets a fresh copy of NVRTC. */
static atomic_bool has_shut_down;

/* Compiles load NVRTC and count themselves under this. A child of fork that inherits a count may
 * find NVRTC's own locks held for good. */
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
    const stf_status status =
        (has_shut_down ? stfi_nvrtc_open_copy : stfi_nvrtc_open)(&library, error);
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
    nvrtc.has_compiled[false] = nvrtc.has_compiled[true] = false;
    has_shut_down = false;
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

/* Warnings would crowd the errors out of a message. NVRTC's own cache would leave out what ptxas
 * says, and start CUDA. The version that has it also has a front end that can run alone. */
static int list_flags(struct stfi_nvrtc_options options, int version, const char **flags) {
    static const char *const arithmetic[] = {[STFI_USUAL_MATH] = "-fmad=true",
                                             [STFI_STRICT_MATH] = "-fmad=false",
                                             [STFI_FAST_MATH] = "-use_fast_math"};
    int count = 0;
    flags[count++] = options.cpp20 ? "-std=c++20" : "-std=c++17";
    flags[count++] = arithmetic[options.arithmetic];
    flags[count++] = "-default-device";
    flags[count++] = "-w";
    if (version >= FIRST_WITH_CACHE)
        flags[count++] = "-no-cache";
    if (version >= FIRST_WITH_CACHE && options.syntax_only)
        flags[count++] = "-fdevice-syntax-only";
    if (!options.syntax_only) {
        flags[count++] = "-lineinfo";
        flags[count++] = "-Xptxas=-v";
    }
    return count;
}

stf_status stfi_nvrtc_describe(struct stfi_nvrtc_options options, struct stfi_text *key,
                               struct stfi_error *error) {
    char identity[64];
    int version = 0;
    const char *flags[MAX_FLAGS];
    const stf_status status = stfi_nvrtc_identify(identity, &version, error);
    if (status != STF_OK)
        return status;
    stfi_text_print(key, "NVRTC %s for %d", identity, options.capability);
    for (int i = 0, count = list_flags(options, version, flags); i < count; i++)
        stfi_text_print(key, " %s", flags[i]);
    for (size_t i = 0; i < HEADER_COUNT; i++)
        stfi_text_add(key, headers[i], strlen(headers[i]) + 1);
    return key->failed ? stfi_fail_host_memory(error, "a compiled loop") : STF_OK;
}

static stf_status take_log(nvrtcProgram unit, char **log, struct stfi_error *error) {
    size_t size = 0;
    const stf_status status = NVRTC(error, nvrtcGetProgramLogSize, unit, &size);
    if (status != STF_OK)
        return status;
    *log = calloc(1, size + 1);
    return *log ? NVRTC(error, nvrtcGetProgramLog, unit, *log)
                : stfi_fail_host_memory(error, "NVRTC's log");
}

static stf_status fail_with_log(nvrtcProgram unit, nvrtcResult result, struct stfi_error *error) {
    char *log = NULL;
    const stf_status status =
        result != NVRTC_ERROR_OUT_OF_MEMORY && take_log(unit, &log, error) == STF_OK && *log != '\0'
            ? stfi_fail(error, STF_ERROR_COMPILE, "NVRTC says:\n%s", log)
            : check(error, "nvrtcCompileProgram", result);
    free(log);
    return status;
}

static stf_status take_image(nvrtcProgram unit, bool native, struct stfi_nvrtc_output *output,
                             struct stfi_error *error) {
    const stf_status status = native ? NVRTC(error, nvrtcGetCUBINSize, unit, &output->size)
                                     : NVRTC(error, nvrtcGetPTXSize, unit, &output->size);
    if (status != STF_OK)
        return status;
    output->block = malloc(output->lead + output->size);
    if (!output->block)
        return stfi_fail_host_memory(error, "a compiled loop");
    char *bytes = (char *)output->block + output->lead;
    return native ? NVRTC(error, nvrtcGetCUBIN, unit, bytes)
                  : NVRTC(error, nvrtcGetPTX, unit, bytes);
}

static stf_status compile(const char *text, struct stfi_nvrtc_options options,
                          struct stfi_nvrtc_output *output, struct stfi_error *error) {
    char identity[64];
    int version = 0;
    int architecture = 0;
    nvrtcProgram unit = NULL;
    stf_status status = stfi_nvrtc_identify(identity, &version, error);
    if (status == STF_OK)
        status = choose_architecture(options.capability, &architecture, error);
    if (status == STF_OK)
        status = NVRTC(error, nvrtcCreateProgram, &unit, text, "loop", HEADER_COUNT, headers,
                       header_names);
    if (status != STF_OK)
        return status;

    const bool native = architecture == options.capability;
    char target[32];
    (void)snprintf(target, sizeof target, "-arch=%s_%d", native ? "sm" : "compute", architecture);
    const char *flags[1 + MAX_FLAGS] = {target};
    const nvrtcResult result =
        nvrtc.nvrtcCompileProgram(unit, 1 + list_flags(options, version, flags + 1), flags);
    if (result != NVRTC_SUCCESS)
        status = fail_with_log(unit, result, error);
    else if (!options.syntax_only && (status = take_log(unit, &output->log, error)) == STF_OK)
        status = take_image(unit, native, output, error);
    (void)nvrtc.nvrtcDestroyProgram(&unit); /* fails only for a program that is not one */
    return status;
}

static stf_status begin(struct stfi_error *error) {
    if (!stfi_lock_take(&lock))
        return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    stf_status status = STF_OK;
    if (compiling != 0 && compiling_fork_count != stfi_fork_count)
        status = stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    else if (has_shut_down && compiling != 0)
        status = stfi_fail(error, STF_ERROR_COMPILE, STFI_HAS_SHUT_DOWN);
    else if (!nvrtc.loaded || has_shut_down)
        status = load(error);
    if (status == STF_OK) {
        compiling++;
        compiling_fork_count = stfi_fork_count;
    }
    stfi_lock_release(&lock);
    return status;
}

stf_status stfi_nvrtc_compile(const char *text, struct stfi_nvrtc_options options,
                              struct stfi_nvrtc_output *output, struct stfi_error *error) {
    stf_status status = begin(error);
    if (status != STF_OK)
        return status;
    status = compile(text, options, output, error);

    (void)stfi_lock_take(&lock); /* it was not lost when beginning */
    bool *has_compiled = &nvrtc.has_compiled[options.syntax_only];
    if (!*has_compiled)
        *has_compiled = atexit(note_shutdown) == 0 && status == STF_OK;
    compiling--;
    stfi_lock_release(&lock);
    return status;
}

#include "compiler.h"

#include "../heap.h"
#include "../sim.h"
#include "object.h"
#include "translate.h"

#include "lib/codegen/host_unit.h"
#include "lib/ir/program.h"

#include <elf.h>
#include <nvrtc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM_START "#define " STFI_SCOPE

/* The names that the linker's --wrap option uses. */
void *real_dlsym(void *library, const char *name) __asm__("__real_dlsym");
void *diverted_dlsym(void *library, const char *name) __asm__("__wrap_dlsym");

/* What NVRTC has made of a unit, as it is kept. The log and the cubin follow. */
struct answer {
    uint64_t kernel_count;
    uint64_t objects[SIM_MOST_KERNELS];
    uint64_t log_size;
    uint64_t cubin_size;
};

static __typeof__(nvrtcCreateProgram) *real_create;
static __typeof__(nvrtcCompileProgram) *real_compile;
static __typeof__(nvrtcDestroyProgram) *real_destroy;
static __typeof__(nvrtcGetProgramLogSize) *real_log_size;
static __typeof__(nvrtcGetProgramLog) *real_log;
static __typeof__(nvrtcGetCUBINSize) *real_cubin_size;
static __typeof__(nvrtcGetCUBIN) *real_cubin;

/* A thread has one program at a time. */
static _Thread_local struct {
    struct sim_source source;
    uint64_t key;
    struct answer *answer; /* once it has compiled */
    void (*during)(void *user);
    void *user;
} current;

static _Atomic uint64_t kernel_count, image_count, checked_count;

static nvrtcResult create(nvrtcProgram *program, const char *text, const char *name,
                          int header_count, const char *const *headers,
                          const char *const *header_names) {
    if (current.source.text)
        return NVRTC_ERROR_PROGRAM_CREATION_FAILURE;
    if (!heap_may_allocate())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    const nvrtcResult result =
        real_create(program, text, name, header_count, headers, header_names);
    if (result == NVRTC_SUCCESS)
        current.source = (struct sim_source){text, header_count, headers, header_names};
    return result;
}

/* The program that starts there, as if it were alone in its unit. */
static bool build_object(const char *start, uint64_t *key) {
    const char *body = strchr(start, '\n');
    const char *end = strstr(body, PROGRAM_START);
    const size_t length = end ? (size_t)(end - body) : strlen(body);
    static const char head[] = "#include \"" STFI_PRELUDE "\"\n" PROGRAM_START " stf_scope_";
    char *text = heap_private_alloc(sizeof head + length);
    (void)snprintf(text, sizeof head + length, "%s%s", head, body);
    struct sim_source source = current.source;
    source.text = text;
    char *translated = sim_translate(&source);
    *key = sim_object_key(translated);
    const bool built = sim_object_exists(*key) || sim_object_build(*key, translated);
    heap_private_free(translated);
    heap_private_free(text);
    return built;
}

static struct answer *make_answer(nvrtcProgram program, bool syntax_only) {
    size_t log_size = 0, cubin_size = 0;
    if (real_log_size(program, &log_size) != NVRTC_SUCCESS ||
        real_cubin_size(program, &cubin_size) != NVRTC_SUCCESS)
        return NULL;
    struct answer *answer = heap_private_alloc(sizeof *answer + log_size + cubin_size);
    *answer = (struct answer){.log_size = log_size, .cubin_size = cubin_size};
    char *log = (char *)(answer + 1);
    bool ok = real_log(program, log) == NVRTC_SUCCESS &&
              real_cubin(program, log + log_size) == NVRTC_SUCCESS;
    for (const char *at = current.source.text; ok && (at = strstr(at, PROGRAM_START)); at++) {
        uint64_t *object = &answer->objects[answer->kernel_count++];
        ok = syntax_only || build_object(at, object);
    }
    if (ok && sim_answer_write(current.key, answer, sizeof *answer + log_size + cubin_size))
        return answer;
    heap_private_free(answer);
    return NULL;
}

static nvrtcResult compile(nvrtcProgram program, int option_count, const char *const *options) {
    if (!heap_may_allocate())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    if (current.during)
        current.during(current.user);
    current.during = NULL;

    bool syntax_only = false;
    current.key = sim_object_key(current.source.text);
    for (int i = 0; i < current.source.header_count; i++)
        current.key = sim_key_extend(current.key, current.source.headers[i]);
    for (int i = 0; i < option_count; i++) {
        current.key = sim_key_extend(current.key, options[i]);
        syntax_only |= strcmp(options[i], "-fdevice-syntax-only") == 0;
    }
    current.answer = sim_answer_read(current.key);
    const nvrtcResult result =
        current.answer ? NVRTC_SUCCESS : real_compile(program, option_count, options);
    if (result != NVRTC_SUCCESS)
        return result;
    current.answer = current.answer ? current.answer : make_answer(program, syntax_only);
    if (current.answer && syntax_only)
        checked_count += current.answer->kernel_count;
    return current.answer ? NVRTC_SUCCESS : NVRTC_ERROR_INTERNAL_ERROR;
}

static nvrtcResult destroy(nvrtcProgram *program) {
    heap_private_free(current.answer);
    current.answer = NULL;
    current.source.text = NULL;
    return real_destroy(program);
}

static nvrtcResult get_log_size(nvrtcProgram program, size_t *size) {
    if (!current.answer)
        return real_log_size(program, size);
    *size = current.answer->log_size;
    return NVRTC_SUCCESS;
}

static nvrtcResult get_log(nvrtcProgram program, char *log) {
    if (!current.answer)
        return real_log(program, log);
    memcpy(log, current.answer + 1, current.answer->log_size);
    return NVRTC_SUCCESS;
}

static nvrtcResult get_size(nvrtcProgram program, size_t *size) {
    (void)program;
    *size = current.answer->cubin_size;
    return NVRTC_SUCCESS;
}

/* A cubin has no entry point, so that field can hold the key. */
static nvrtcResult get_image(nvrtcProgram program, char *image) {
    (void)program;
    if (!heap_may_allocate())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    memcpy(image, (char *)(current.answer + 1) + current.answer->log_size,
           current.answer->cubin_size);
    memcpy(image + offsetof(Elf64_Ehdr, e_entry), &current.key, sizeof current.key);
    kernel_count += current.answer->kernel_count;
    image_count++;
    return NVRTC_SUCCESS;
}

static _Atomic uint64_t host_version_count;

uint64_t sim_host_versions(void) {
    return host_version_count;
}

void *diverted_dlsym(void *library, const char *name) {
    typedef void function(void);
    static const struct {
        const char *name;
        function *own;
        void *real; /* where to keep NVRTC's, if that is needed */
    } diversions[] = {
        {"nvrtcCreateProgram", (function *)create, &real_create},
        {"nvrtcCompileProgram", (function *)compile, &real_compile},
        {"nvrtcDestroyProgram", (function *)destroy, &real_destroy},
        {"nvrtcGetProgramLogSize", (function *)get_log_size, &real_log_size},
        {"nvrtcGetProgramLog", (function *)get_log, &real_log},
        {"nvrtcGetCUBINSize", (function *)get_size, &real_cubin_size},
        {"nvrtcGetCUBIN", (function *)get_image, &real_cubin},
    };
    void *found = real_dlsym(library, name);
    host_version_count += found && strcmp(name, STFI_HOST_VERSION_SYMBOL) == 0;
    for (size_t i = 0; found && i < sizeof diversions / sizeof *diversions; i++) {
        if (strcmp(name, diversions[i].name) != 0)
            continue;
        if (diversions[i].real)
            memcpy(diversions[i].real, &found, sizeof found);
        memcpy(&found, &diversions[i].own, sizeof found);
    }
    return found;
}

unsigned sim_image_objects(const void *image, uint64_t keys[SIM_MOST_KERNELS]) {
    uint64_t key = 0;
    if (memcmp(image, ELFMAG, SELFMAG) != 0)
        return 0;
    memcpy(&key, (const char *)image + offsetof(Elf64_Ehdr, e_entry), sizeof key);
    struct answer *answer = sim_answer_read(key);
    if (!answer)
        abort();
    const unsigned count = (unsigned)answer->kernel_count;
    memcpy(keys, answer->objects, sizeof answer->objects);
    heap_private_free(answer);
    return count;
}

uint64_t sim_compiled_programs(void) {
    return kernel_count;
}

uint64_t sim_compiled_units(void) {
    return image_count;
}

uint64_t sim_checked_programs(void) {
    return checked_count;
}

void sim_during_next_compile(void (*function)(void *user), void *user) {
    current.during = function;
    current.user = user;
}

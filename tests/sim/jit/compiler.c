#include "compiler.h"

#include "../heap.h"
#include "../sim.h"
#include "object.h"
#include "translate.h"

#include <nvrtc.h>
#include <stdatomic.h>
#include <string.h>

#define IMAGE_MAGIC 0x4547414D496D6973U

/* The names that the linker's --wrap option uses. */
void *real_dlsym(void *library, const char *name) __asm__("__real_dlsym");
void *diverted_dlsym(void *library, const char *name) __asm__("__wrap_dlsym");

struct image {
    uint64_t magic, key;
};

static __typeof__(nvrtcCreateProgram) *real_create;
static __typeof__(nvrtcCompileProgram) *real_compile;
static __typeof__(nvrtcDestroyProgram) *real_destroy;

/* A thread has one program at a time. */
static _Thread_local struct {
    char *text;
    uint64_t key;
    void (*during)(void *user);
    void *user;
} current;

static _Atomic uint64_t image_count;

static nvrtcResult create(nvrtcProgram *program, const char *text, const char *name,
                          int header_count, const char *const *headers,
                          const char *const *header_names) {
    if (current.text)
        return NVRTC_ERROR_PROGRAM_CREATION_FAILURE;
    if (!heap_may_allocate())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    const nvrtcResult result =
        real_create(program, text, name, header_count, headers, header_names);
    if (result == NVRTC_SUCCESS) {
        current.text =
            sim_translate(&(struct sim_source){text, header_count, headers, header_names});
        current.key = sim_object_key(current.text);
    }
    return result;
}

static nvrtcResult compile(nvrtcProgram program, int option_count, const char *const *options) {
    if (!heap_may_allocate())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    if (current.during)
        current.during(current.user);
    current.during = NULL;
    if (sim_object_exists(current.key))
        return NVRTC_SUCCESS;
    const nvrtcResult result = real_compile(program, option_count, options);
    if (result == NVRTC_SUCCESS && !sim_object_build(current.key, current.text))
        return NVRTC_ERROR_INTERNAL_ERROR;
    return result;
}

static nvrtcResult destroy(nvrtcProgram *program) {
    heap_private_free(current.text);
    current.text = NULL;
    return real_destroy(program);
}

static nvrtcResult get_size(nvrtcProgram program, size_t *size) {
    (void)program;
    *size = sizeof(struct image);
    return NVRTC_SUCCESS;
}

static nvrtcResult get_image(nvrtcProgram program, char *image) {
    (void)program;
    if (!heap_may_allocate())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    memcpy(image, &(struct image){IMAGE_MAGIC, current.key}, sizeof(struct image));
    image_count++;
    return NVRTC_SUCCESS;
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
        {"nvrtcGetCUBINSize", (function *)get_size, NULL},
        {"nvrtcGetCUBIN", (function *)get_image, NULL},
    };
    void *found = real_dlsym(library, name);
    for (size_t i = 0; found && i < sizeof diversions / sizeof *diversions; i++) {
        if (strcmp(name, diversions[i].name) != 0)
            continue;
        if (diversions[i].real)
            memcpy(diversions[i].real, &found, sizeof found);
        memcpy(&found, &diversions[i].own, sizeof found);
    }
    return found;
}

bool sim_image_names_object(const void *image, uint64_t *key) {
    struct image read;
    memcpy(&read, image, sizeof read);
    *key = read.key;
    return read.magic == IMAGE_MAGIC;
}

uint64_t sim_compiled_programs(void) {
    return image_count;
}

void sim_during_next_compile(void (*function)(void *user), void *user) {
    current.during = function;
    current.user = user;
}

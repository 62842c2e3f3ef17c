#include "graph/jit/programs.h"

#include "graph/builtin/library.h"
#include "graph/jit/nvrtc.h"
#include "lib/base/hash.h"
#include "lib/base/process.h"

#include <stdlib.h>

enum { TYPICAL_CAPABILITY = 80, BUCKETS = 256 };

struct compiled {
    struct compiled *next;
    int capability;
    bool strict;
    void *image;
    cudaKernel_t kernel; /* NULL until a device needs it */
    char text[];
};

/* The lock is held while compiling, so that two threads do not compile one program. */
static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct compiled *buckets[BUCKETS];

static stf_status find(const struct stfi_program *program, int capability, struct compiled **found,
                       struct stfi_error *error) {
    const size_t size = strlen(program->text) + 1;
    struct compiled **bucket = &buckets[stfi_hash_bytes(program->text, size) % BUCKETS];
    for (*found = *bucket; *found; *found = (*found)->next)
        if ((*found)->capability == capability && (*found)->strict == program->strict &&
            strcmp((*found)->text, program->text) == 0)
            return STF_OK;

    struct compiled *added = malloc(sizeof *added + size);
    if (!added)
        return stfi_fail_host_memory(error, "a compiled loop");
    *added =
        (struct compiled){.next = *bucket, .capability = capability, .strict = program->strict};
    memcpy(added->text, program->text, size);
    const stf_status status = stfi_nvrtc_compile(program, capability, &added->image, error);
    if (status == STF_OK)
        *found = *bucket = added;
    else
        free(added);
    return status;
}

/* With a NULL `kernel`, only compiles. */
static stf_status get(const struct stfi_program *program, int capability, const void **kernel,
                      struct stfi_error *error) {
    struct compiled *compiled = NULL;
    if (!stfi_lock_take(&lock))
        return stfi_fail(error, STF_ERROR_COMPILE,
                         "this process cannot compile, as it was forked while another thread was "
                         "compiling");
    stf_status status = find(program, capability, &compiled, error);
    if (status == STF_OK && kernel && !compiled->kernel)
        status = stfi_image_load(compiled->image, program->kernel, &compiled->kernel, error);
    if (status == STF_OK && kernel)
        *kernel = compiled->kernel;
    stfi_lock_release(&lock);
    return status;
}

stf_status stfi_program_load(const struct stfi_device *device, const struct stfi_program *program,
                             const void **kernel) {
    const int capability = 10 * device->properties.major + device->properties.minor;
    return get(program, capability, kernel, device->error);
}

stf_status stfi_cuda_backend_check(const struct stfi_program *program, struct stfi_error *error) {
    return get(program, TYPICAL_CAPABILITY, NULL, error);
}

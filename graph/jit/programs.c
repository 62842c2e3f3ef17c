#include "graph/jit/programs.h"

#include "graph/builtin/library.h"
#include "graph/jit/nvrtc.h"
#include "lib/base/hash.h"
#include "lib/base/process.h"

#include <stdlib.h>

enum { TYPICAL_CAPABILITY = 80, BUCKETS = 256 };

struct compiled {
    struct compiled *next;
    unsigned users; /* threads that hold its lock, or wait for it */
    int capability;
    bool strict;

    /* Held while compiling and loading, so a thread waits only for the program that it needs. */
    struct stfi_lock lock;
    void *image;
    cudaKernel_t kernel; /* NULL until a device needs it */
    char text[];
};

static struct stfi_lock table_lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct compiled *buckets[BUCKETS];

static stf_status fail_for_fork(struct stfi_error *error) {
    return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
}

/* The link to the program, or the end of its bucket. */
static struct compiled **link_to(const struct stfi_program *program, int capability) {
    struct compiled **link =
        &buckets[stfi_hash_bytes(program->text, strlen(program->text)) % BUCKETS];
    while (*link && ((*link)->capability != capability || (*link)->strict != program->strict ||
                     strcmp((*link)->text, program->text) != 0))
        link = &(*link)->next;
    return link;
}

static struct compiled *create(const struct stfi_program *program, int capability) {
    const size_t size = strlen(program->text) + 1;
    struct compiled *made = malloc(sizeof *made + size);
    if (!made)
        return NULL;
    *made = (struct compiled){.capability = capability,
                              .strict = program->strict,
                              .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
    memcpy(made->text, program->text, size);
    return made;
}

static stf_status join(const struct stfi_program *program, int capability,
                       struct compiled **compiled, struct stfi_error *error) {
    if (!stfi_lock_take(&table_lock))
        return fail_for_fork(error);
    struct compiled **link = link_to(program, capability);
    *compiled = *link = *link ? *link : create(program, capability);
    if (*compiled)
        (*compiled)->users++;
    stfi_lock_release(&table_lock);
    return *compiled ? STF_OK : stfi_fail_host_memory(error, "a compiled loop");
}

/* A program that did not compile goes with its last user. */
static void leave(const struct stfi_program *program, struct compiled *compiled) {
    (void)stfi_lock_take(&table_lock); /* it was not lost when joining */
    if (--compiled->users == 0 && !compiled->image) {
        *link_to(program, compiled->capability) = compiled->next;
        free(compiled);
    }
    stfi_lock_release(&table_lock);
}

static stf_status prepare(const struct stfi_program *program, struct compiled *compiled,
                          const void **kernel, struct stfi_error *error) {
    if (!stfi_lock_take(&compiled->lock))
        return fail_for_fork(error);
    stf_status status = compiled->image ? STF_OK
                                        : stfi_nvrtc_compile(program, compiled->capability,
                                                             &compiled->image, error);
    if (status == STF_OK && kernel && !compiled->kernel)
        status = stfi_image_load(compiled->image, program->kernel, &compiled->kernel, error);
    if (status == STF_OK && kernel)
        *kernel = compiled->kernel;
    stfi_lock_release(&compiled->lock);
    return status;
}

/* With a NULL `kernel`, only compiles. */
static stf_status get(const struct stfi_program *program, int capability, const void **kernel,
                      struct stfi_error *error) {
    struct compiled *compiled = NULL;
    stf_status status = join(program, capability, &compiled, error);
    if (status != STF_OK)
        return status;
    status = prepare(program, compiled, kernel, error);
    leave(program, compiled);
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

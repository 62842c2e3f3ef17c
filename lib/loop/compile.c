#include "lib/loop/compile.h"

#include "lib/codegen/dialect.h"
#include "lib/codegen/generate.h"
#include "lib/loop/description.h"

#include <stdlib.h>

/* Each loop adds a little to a check, and a program may use few of a file's. */
enum { FIRST_CHECKED_TOGETHER = 64, MOST_CHECKED_TOGETHER = 256 };

struct source {
    struct stfi_program program;
    struct stfi_text text;
};

/* With no traits there is no kernel. The caller frees the text, also after a failure. */
static stf_status generate(const struct stfi_description *description,
                           const struct stfi_loop_traits *traits, struct source *source,
                           struct stfi_error *error) {
    struct stfi_kernel tree;
    *source = (struct source){0};
    const stf_status status = stfi_check_meaning(description->loop, error);
    if (status != STF_OK)
        return status;
    if (!traits)
        return stfi_generate_body(description, &source->text, &source->program, error);
    stfi_kernel_of_loop(traits, &tree);
    (void)stfi_kernel_schedule(&tree, (struct stfi_schedule_options){0});
    return stfi_generate(&tree, &source->text, &source->program, error);
}

static int capability_of(const struct stfi_backend *backend) {
    return backend->capability != 0 ? backend->capability : STFI_TYPICAL_CAPABILITY;
}

/* The advice goes first, as a long log is cut short. */
static void explain_unknown_name(const stf_loop *loop, struct stfi_error *error) {
    if (strstr(error->message, "\" is undefined") || strstr(error->message, "incomplete type"))
        stfi_error_prefix(error, "%s",
                          stfi_loop_is_expanded(loop)
                              ? "a type, constant or function of the file must be in an "
                                "STF_DEFINITIONS that the loop lists"
                              : "a type, constant or function must be in the source's "
                                "definitions, such as an STF_DEFINITIONS");
}

static stf_status conclude(struct stfi_known_loop *known, stf_status status,
                           struct stfi_backend *backend) {
    struct stfi_error *error = backend->error;
    if (status == STF_OK)
        known->checked_for = capability_of(backend);
    if (status == STF_ERROR_COMPILE)
        explain_unknown_name(known->description.loop, error);
    if (status != STF_OK)
        stfi_error_prefix(error, "compiling %s", stfi_loop_name(known->description.loop).text);
    return status;
}

static void set_function(struct stfi_known_loop *known, const void *kernel) {
    const stf_loop_source *source = &known->description.loop->source;
    uint32_t count = 0;
    for (; count < source->param_count; count++) {
        const stf_param *param = &source->params[count];
        known->sizes[count] =
            (uint32_t)(param->kind == STF_PARAM_VALUE ? param->size : sizeof(void *));
    }
    known->sizes[count++] = (uint32_t)stfi_frame_size(&known->description);
    if (known->description.reduction_count != 0)
        known->sizes[count++] = sizeof(void *);
    known->signature = (stf_signature_){.count = count, .sizes = known->sizes};
    known->function = (stf_function){.kernel = kernel, .signature_ = &known->signature};
}

static stf_status load(struct stfi_known_loop *known, struct stfi_backend *backend,
                       const struct stfi_program *program) {
    const void *kernel = NULL;
    stf_status status = backend->ops->enter(backend);
    if (status == STF_OK)
        status = stfi_backend_leave(backend, stfi_gpu_load_program(backend, program, &kernel));
    if (status == STF_OK)
        set_function(known, kernel);
    return status;
}

static stf_status compile_for(struct stfi_known_loop *known, const struct stfi_loop_traits *traits,
                              struct stfi_backend *backend) {
    struct source source;
    struct stfi_program *const program = &source.program;
    stf_status status = generate(&known->description, traits, &source, backend->error);
    if (status == STF_OK && known->description.rank == 0 && stfi_has_gpu(backend))
        status = load(known, backend, program);
    else if (status == STF_OK)
        status = stfi_cuda_compile(&program, 1, capability_of(backend), backend->error);
    stfi_buffer_free(&source.text.buffer);
    return conclude(known, status, backend);
}

stf_status stfi_loop_compile(struct stfi_known_loop *known, struct stfi_backend *backend) {
    if (known->function.kernel)
        return STF_OK;
    const struct stfi_loop_traits traits = stfi_typical_traits(&known->description);
    return compile_for(known, &traits, backend);
}

/* The front end takes about as long for many loops as for one. */

struct batch {
    size_t count;
    size_t most;
    struct source sources[MOST_CHECKED_TOGETHER];
    struct stfi_program *programs[MOST_CHECKED_TOGETHER];
};

/* A neighbour's faults are its own, and it reports them if it is ever recorded. */
static void add_neighbour(struct batch *batch, const stf_loop *own, const stf_loop_source *other) {
    stf_loop loop = *own;
    loop.source = *other;
    struct stfi_description description;
    struct stfi_error ignored;
    if (batch->count == batch->most ||
        stfi_describe_loop(&loop, &description, &ignored) != STF_OK || description.rank == 0)
        return;
    struct source *source = &batch->sources[batch->count];
    if (generate(&description, NULL, source, &ignored) == STF_OK) {
        source->program.optional = true;
        batch->programs[batch->count++] = &source->program;
    } else {
        stfi_buffer_free(&source->text.buffer);
    }
}

/* The list runs from the file's end to its start. The loops after this one are the likeliest to be
 * recorded next, so they come first, and then those before it. */
static void add_neighbours(struct batch *batch, const stf_loop *own, const stf_file_loop_ *entry) {
    const stf_loop_source *later[MOST_CHECKED_TOGETHER];
    size_t count = 0;
    for (; entry && entry->source->params != own->source.params; entry = entry->next)
        later[count++ % MOST_CHECKED_TOGETHER] = entry->source;
    for (size_t n = 1; n <= count && n < MOST_CHECKED_TOGETHER; n++)
        add_neighbour(batch, own, later[(count - n) % MOST_CHECKED_TOGETHER]);
    for (entry = entry ? entry->next : NULL; entry; entry = entry->next)
        add_neighbour(batch, own, entry->source);
}

static stf_status check_together(struct stfi_program *program, const stf_loop *own,
                                 size_t loops_run, struct stfi_backend *backend) {
    struct batch *batch = malloc(sizeof *batch);
    if (!batch)
        return stfi_fail_host_memory(backend->error, "checking a loop");
    batch->programs[0] = program;
    batch->count = 1;
    batch->most =
        2 * loops_run < FIRST_CHECKED_TOGETHER ? FIRST_CHECKED_TOGETHER : MOST_CHECKED_TOGETHER;
    add_neighbours(batch, own, own->file_ ? *own->file_ : NULL);
    const stf_status status = stfi_cuda_check_syntax(batch->programs, batch->count,
                                                     capability_of(backend), backend->error);
    for (size_t i = 1; i < batch->count; i++)
        stfi_buffer_free(&batch->sources[i].text.buffer);
    free(batch);
    return status;
}

stf_status stfi_loop_check(struct stfi_known_loop *known, const struct stfi_loop_traits *traits,
                           size_t loops_run, struct stfi_backend *backend) {
    const stf_loop *loop = known->description.loop;
    if (!stfi_loop_is_expanded(loop))
        return compile_for(known, traits, backend);
    struct source source;
    stf_status status = generate(&known->description, NULL, &source, backend->error);
    if (status == STF_OK && !stfi_cuda_knows_syntax(&source.program, capability_of(backend)))
        status = check_together(&source.program, loop, loops_run, backend);
    stfi_buffer_free(&source.text.buffer);
    return conclude(known, status, backend);
}

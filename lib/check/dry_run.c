#include "lib/check/dry_run.h"

#include "lib/base/size.h"
#include "lib/check/contents.h"
#include "lib/ir/frame.h"

#include <stdlib.h>

/* Each array has an entry for each parameter. */
struct copies {
    const struct stfi_loop_check *check;
    const stf_loop_source *source;
    struct stfi_contents originals[STF_MAX_LOOP_PARAMS]; /* no layout for a value or empty data */
    stf_view views[STF_MAX_LOOP_PARAMS + 1];             /* the last is the frame's */
    void *memory[STF_MAX_LOOP_PARAMS];                   /* to free */
};

static const struct stfi_frame_head *head_of(const struct stfi_job *job, const struct stfi_op *op) {
    return (const void *)(job->recorded + job->plan->notes[op->task].frame_start);
}

/* Only an array parameter is indexed by the body. This also leaves out the loops that stf derives
 * to combine a grid's results, whose host functions are another loop's. */
bool stfi_has_dry_run(const struct stfi_job *job, const struct stfi_op *op) {
    if (op->kind != STFI_KERNEL || !op->loop || stfi_head_points(head_of(job, op)) == 0)
        return false;
    const struct stfi_description *description = op->loop->description;
    const stf_loop_source *source = &description->loop->source;
    bool has_array = false;
    for (size_t i = 0; i < source->param_count; i++)
        has_array |= stfi_param_is_array(source->params[i].kind);
    return has_array && description->self_contained && stfi_loop_is_expanded(description->loop);
}

static bool allocate(struct copies *copies, size_t param, size_t size) {
    copies->memory[param] =
        aligned_alloc(STFI_MAX_ALIGNMENT, stfi_round_up(size, STFI_MAX_ALIGNMENT));
    copies->views[param].ptr = copies->memory[param];
    return copies->memory[param] != NULL;
}

/* An epoch's values are not aligned for every type. Returns false when out of memory. */
static bool take_arguments(struct copies *copies, struct stfi_bound_job bound,
                           const struct stfi_op *op) {
    struct stfi_params params = stfi_job_params(bound.job, op);
    for (size_t i = 0; i < copies->source->param_count && stfi_params_next(&params); i++) {
        if (params.value) {
            if (!allocate(copies, i, params.size_or_datum))
                return false;
            memcpy(copies->memory[i], params.value, params.size_or_datum);
        } else if (copies->check->data[i]->layout.span != 0) {
            copies->originals[i] = (struct stfi_contents){
                stfi_job_address(bound, op, params.size_or_datum, STFI_DEVICE), STFI_DEVICE,
                &copies->check->data[i]->layout};
        }
    }
    copies->views[copies->source->param_count].ptr = (void *)head_of(bound.job, op);
    return true;
}

static bool share_whole(const struct copies *copies, size_t param, size_t other) {
    return copies->originals[other].layout &&
           copies->check->wholes[other] == copies->check->wholes[param];
}

/* Parts of one datum lie as they do on the device, so they overlap as they do there. Returns false
 * when out of memory. */
static bool place_whole(struct copies *copies, size_t param) {
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t i = param; i < copies->source->param_count; i++) {
        if (!share_whole(copies, param, i))
            continue;
        const uintptr_t first = (uintptr_t)copies->originals[i].memory;
        const uintptr_t after = first + copies->originals[i].layout->span;
        start = first < start ? first : start;
        end = after > end ? after : end;
    }
    if (!allocate(copies, param, end - start))
        return false;
    for (size_t i = param; i < copies->source->param_count; i++)
        if (share_whole(copies, param, i))
            copies->views[i].ptr = (unsigned char *)copies->memory[param] +
                                   ((uintptr_t)copies->originals[i].memory - start);
    return true;
}

static stf_status copy_data(struct stfi_backend *backend, struct copies *copies) {
    struct stfi_buffer elements = {0};
    stf_status status = STF_OK;
    for (size_t i = 0; i < copies->source->param_count && status == STF_OK; i++) {
        const struct stfi_contents original = copies->originals[i];
        if (!original.layout)
            continue;
        elements.size = 0;
        status = copies->views[i].ptr || place_whole(copies, i)
                     ? stfi_contents_read(backend, original, &elements)
                     : stfi_fail_host_memory(backend->error, "checking");
        const struct stfi_traversal traversal = stfi_traversal_unpack(original.layout);
        if (status == STF_OK)
            stfi_traversal_run(&traversal, copies->views[i].ptr, elements.bytes);
    }
    stfi_buffer_free(&elements);
    return status;
}

static stf_status store_outputs(struct stfi_backend *backend, const struct copies *copies) {
    stf_status status = STF_OK;
    for (size_t i = 0; i < copies->source->param_count && status == STF_OK; i++)
        if (copies->originals[i].layout && !stfi_param_only_reads(copies->source->params[i].kind))
            status = stfi_contents_write(backend, copies->originals[i], copies->views[i].ptr);
    return status;
}

stf_status stfi_dry_run(struct stfi_backend *backend, struct stfi_bound_job bound,
                        const struct stfi_op *op, struct stfi_loop_check *check) {
    struct copies copies = {.check = check, .source = stfi_loop_source(op->loop)};
    const stf_host_call call = {.args = copies.views, .arg_count = copies.source->param_count + 1};
    stf_status status = take_arguments(&copies, bound, op)
                            ? copy_data(backend, &copies)
                            : stfi_fail_host_memory(backend->error, "checking");
    if (status == STF_OK && stfi_check_loop(&call, check) != 0)
        check->lacked_memory = true;
    if (status == STF_OK && check->finding.status != STF_OK)
        status = store_outputs(backend, &copies);
    for (size_t i = 0; i < copies.source->param_count; i++)
        free(copies.memory[i]);
    return status;
}

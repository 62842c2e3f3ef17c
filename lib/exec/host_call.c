#include "lib/exec/host_call.h"

#include "lib/base/process.h"
#include "lib/base/size.h"

#include <sched.h>
#include <stdio.h>
#include <stf/place.h>
#include <string.h>

/* A packed call is this, then its views, its values and its label. */
struct header {
    struct stfi_call call;
    bool is_kernel;
    uint32_t task;
    stf_site site;
    size_t view_count;
    stf_view views[];
};

/* A type's alignment divides its size. */
static size_t value_start(size_t end, size_t size) {
    const size_t alignment = size & (0 - size);
    return stfi_round_up(end, alignment < STFI_CALL_ALIGNMENT ? alignment : STFI_CALL_ALIGNMENT);
}

static size_t view_count(const struct stfi_job *job, const struct stfi_op *op) {
    size_t count = 0;
    for (struct stfi_params params = stfi_job_params(job, op); stfi_params_next(&params);)
        count++;
    return count;
}

size_t stfi_host_call_size(const struct stfi_job *job, const struct stfi_op *op) {
    size_t end = sizeof(struct header) + view_count(job, op) * sizeof(stf_view);
    for (struct stfi_params params = stfi_job_params(job, op); stfi_params_next(&params);)
        if (params.value)
            end = value_start(end, params.size_or_datum) + params.size_or_datum;
    const struct stfi_origin *origin = &job->origins[op->task];
    if (origin->label)
        end += strlen(stfi_origin_site(origin, job->labels).name) + 1;
    return stfi_round_up(end, STFI_CALL_ALIGNMENT);
}

/* Field by field, so that the padding stays zero. */
static void set_view(stf_view *view, void *ptr, const struct stfi_layout *layout) {
    view->ptr = ptr;
    view->shape.element_size = layout->element_size;
    view->shape.rank = layout->rank;
    memcpy(view->shape.extent, layout->extent, sizeof layout->extent);
    memcpy(view->shape.stride, layout->stride, sizeof layout->stride);
}

void stfi_host_call_pack(struct stfi_bound_job bound, const struct stfi_op *op, unsigned char *out,
                         unsigned char *home) {
    const struct stfi_job *job = bound.job;
    memset(out, 0, stfi_host_call_size(job, op));
    struct header *header = (struct header *)(void *)out;
    header->call = *stfi_job_call(job, op);
    header->is_kernel = header->call.block[0] != 0; /* at the host place, it is a host call */
    header->task = op->task;
    header->view_count = view_count(job, op);

    size_t end = sizeof *header + header->view_count * sizeof(stf_view);
    stf_view *view = header->views;
    for (struct stfi_params params = stfi_job_params(job, op); stfi_params_next(&params); view++) {
        const uint32_t number = params.size_or_datum;
        if (!params.value) {
            set_view(view, stfi_job_address(bound, op, number, stfi_kind_place(op->kind)),
                     stfi_job_layout(job, number));
            continue;
        }
        const struct stfi_layout one_element = stfi_layout_of_value(number);
        end = value_start(end, number);
        set_view(view, home + end, &one_element);
        memcpy(out + end, params.value, number);
        end += number;
    }

    const stf_site site = stfi_origin_site(&job->origins[op->task], job->labels);
    header->site.name = site.name;
    header->site.file = site.file;
    header->site.line = site.line;
    if (job->origins[op->task].label) {
        memcpy(out + end, site.name, strlen(site.name) + 1);
        header->site.name = (const char *)home + end;
    }
}

/* Held for a few stores, and only once a task has failed. */
static void lock(struct stfi_host_failures *failures) {
    while (atomic_exchange(&failures->lock, 1))
        (void)sched_yield();
}

void stfi_host_failures_add(struct stfi_host_failures *failures, const struct stfi_name *task,
                            int code, const char *cause) {
    lock(failures);
    if (atomic_fetch_add(&failures->count, 1) == 0) {
        failures->task = *task;
        failures->code = code;
        (void)snprintf(failures->cause.text, sizeof failures->cause.text, "%s", cause ? cause : "");
    }
    atomic_store(&failures->lock, 0);
}

int stfi_host_function_call(stf_host_function function, stf_host_call call) {
    const stf_host_call *const self = &call;
    call.device = call.ordinal = -1;
    call.member_count = 1;
    call.members = &self;
    return function(&call);
}

/* Each member has an equal share of the views. */
static int call_with_streams(const struct header *header, stf_host_call common,
                             const struct stfi_member_stream *streams, unsigned stream_count) {
    stf_host_call calls[STF_MAX_DEVICES];
    const stf_host_call *members[STF_MAX_DEVICES];
    common.member_count = stfi_call_members(&header->call);
    common.members = members;
    common.arg_count /= common.member_count;
    for (unsigned m = 0; m < common.member_count; m++) {
        const struct stfi_member_stream *own = &streams[m % stream_count];
        calls[m] = common;
        calls[m].args += m * common.arg_count;
        calls[m].stream = own->stream;
        calls[m].device = own->device;
        calls[m].ordinal = own->ordinal;
        members[m] = &calls[m];
    }
    return header->call.function.host(calls);
}

int stfi_host_call_invoke(const void *packed, const struct stfi_member_stream *streams,
                          unsigned stream_count) {
    const struct header *header = packed;
    const uint32_t *grid = header->call.grid;
    const uint32_t *block = header->call.block;
    stf_launch launch =
        stf_grid_3d(stf_xyz(grid[0], grid[1], grid[2]), stf_xyz(block[0], block[1], block[2]));
    launch.shared_bytes = header->call.shared_bytes;
    const stf_host_call call = {.args = header->views,
                                .arg_count = header->view_count,
                                .launch = header->is_kernel ? &launch : NULL,
                                .label = header->site.name ? header->site.name : ""};

    stfi_callback_begin();
    const int code = stream_count != 0 ? call_with_streams(header, call, streams, stream_count)
                                       : stfi_host_function_call(header->call.function.host, call);
    stfi_callback_end();
    return code;
}

void stfi_host_call_run(const void *packed, struct stfi_host_failures *failures) {
    const int code = stfi_host_call_invoke(packed, NULL, 0);
    if (code == 0)
        return;
    const struct header *header = packed;
    const struct stfi_name task = stfi_name("task", (size_t)header->task + 1, header->site);
    stfi_host_failures_add(failures, &task, code, NULL);
}

stf_status stfi_host_failures_take(struct stfi_host_failures *failures, struct stfi_error *error) {
    if (atomic_load(&failures->count) == 0)
        return STF_OK;
    lock(failures);
    const size_t count = atomic_exchange(&failures->count, 0);
    const struct stfi_name task = failures->task;
    const int code = failures->code;
    const struct stfi_name cause = failures->cause;
    atomic_store(&failures->lock, 0);

    if (code == STFI_CALL_OUT_OF_MEMORY || code == STFI_CALL_LACKS_DATA)
        stfi_error_set(error, STF_ERROR_HOST_TASK, "%s did not run: %s", task.text,
                       code == STFI_CALL_LACKS_DATA ? "its data could not be copied"
                                                    : "out of host memory");
    else
        stfi_error_set(error, STF_ERROR_HOST_TASK, "%s: its host function returned %d", task.text,
                       code);
    if (cause.text[0] != '\0')
        stfi_error_append(error, " (%s)", cause.text);
    if (count > 1)
        stfi_error_append(error, ", and %zu more failed after it", count - 1);
    return STF_ERROR_HOST_TASK;
}

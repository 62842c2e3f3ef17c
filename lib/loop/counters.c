#include "lib/loop/counters.h"

enum { TASK_BYTES = 32, PAGE_TASKS = 1024, PAGE_BYTES = TASK_BYTES * PAGE_TASKS };

static stf_status allocate_cleared(struct stfi_backend *backend, void **page) {
    static const uint64_t zero = 0;
    struct stfi_move_request fill = {
        .source = &zero,
        .value_size = sizeof zero,
        .traversal = {.run = sizeof zero,
                      .rank = 1,
                      .extent = {PAGE_BYTES / sizeof zero},
                      .target_step = {sizeof zero}},
    };
    stf_status status = backend->ops->check_stream(backend);
    if (status == STF_OK)
        status = backend->ops->allocate(backend, STFI_DEVICE, PAGE_BYTES, false, &fill.target);
    if (status != STF_OK)
        return status;
    status = backend->ops->move(backend, &fill);
    if (status == STF_OK) {
        *page = fill.target;
        return STF_OK;
    }
    const struct stfi_error first = *backend->error;
    (void)backend->ops->release(backend, STFI_DEVICE, PAGE_BYTES, fill.target);
    *backend->error = first;
    return status;
}

stf_status stfi_block_counters_find(struct stfi_block_counters *counters,
                                    struct stfi_backend *backend, uint32_t task, void **found) {
    while (counters->pages.size / sizeof(void *) <= task / PAGE_TASKS) {
        void **added = stfi_buffer_extend(&counters->pages, sizeof *added);
        if (!added)
            return stfi_fail_host_memory(backend->error, "recording");
        *added = NULL;
    }
    void **page = (void **)counters->pages.bytes + task / PAGE_TASKS;
    if (!*page) {
        stf_status status = backend->ops->enter(backend);
        if (status == STF_OK)
            status = stfi_backend_leave(backend, allocate_cleared(backend, page));
        if (status != STF_OK)
            return status;
    }
    *found = (unsigned char *)*page + (size_t)(task % PAGE_TASKS) * TASK_BYTES;
    return STF_OK;
}

/* A generated kernel's counters begin its last value. No other value can hold their address. */
stf_status stfi_block_counters_replace(const struct stfi_block_counters *old,
                                       struct stfi_block_counters *counters,
                                       struct stfi_backend *backend, struct stfi_key tasks,
                                       unsigned char *values) {
    struct stfi_dag dag;
    if (!stfi_key_decode_tasks(tasks, 0, &dag))
        return stfi_fail_host_memory(backend->error, "planning");
    unsigned char *const *pages = old->pages.bytes;
    stf_status status = STF_OK;
    for (uint32_t task = 0; task < dag.op_count &&
                            task / PAGE_TASKS < old->pages.size / sizeof *pages && status == STF_OK;
         task++) {
        const struct stfi_op *op = &dag.ops[task];
        uint32_t end = op->kind == STFI_KERNEL && pages[task / PAGE_TASKS] ? op->operand_count : 0;
        while (end != 0 && stfi_operands(&dag, op)[end - 1].mode != 0)
            end--;
        void **own =
            end != 0 ? (void **)(void *)(values + stfi_value_start(&dag, op, end - 1)) : NULL;
        if (own && *own == pages[task / PAGE_TASKS] + (size_t)(task % PAGE_TASKS) * TASK_BYTES)
            status = stfi_block_counters_find(counters, backend, task, own);
    }
    stfi_dag_free(&dag);
    return status;
}

stf_status stfi_block_counters_release(struct stfi_block_counters *counters,
                                       struct stfi_backend *backend) {
    void *const *pages = counters->pages.bytes;
    stf_status status = STF_OK;
    for (size_t i = 0; status == STF_OK && i < counters->pages.size / sizeof *pages; i++)
        if (pages[i])
            status = backend->ops->release(backend, STFI_DEVICE, PAGE_BYTES, pages[i]);
    counters->pages.size = 0;
    return status;
}

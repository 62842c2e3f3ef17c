#include "lib/storage/storage.h"

struct read {
    uint64_t serial;
    struct CUevent_st *event;
    void *pinned;
    void *out; /* NULL if it is cancelled */
    size_t size;
};

static size_t read_count(const struct stfi_storage *storage) {
    return storage->reads.pending.size / sizeof(struct read);
}

static bool lies_within(const struct read *read, const void *out, size_t size) {
    return (uintptr_t)read->out >= (uintptr_t)out &&
           (uintptr_t)read->out + read->size <= (uintptr_t)out + size;
}

/* So that a value which arrives late does not replace a newer one. */
static void cancel_older(struct stfi_storage *storage, uint64_t serial, const void *out,
                         size_t size) {
    struct read *all = storage->reads.pending.bytes;
    for (size_t i = 0; i < read_count(storage); i++)
        if (all[i].serial < serial && lies_within(&all[i], out, size))
            all[i].out = NULL;
}

/* Delivers those that `out` overlaps and does not cover, as they cannot be cancelled. */
static stf_status make_way(struct stfi_storage *storage, const void *out, size_t size) {
    const struct read *all = storage->reads.pending.bytes;
    uint64_t last = 0;
    for (size_t i = 0; i < read_count(storage); i++)
        if (all[i].out && (uintptr_t)all[i].out < (uintptr_t)out + size &&
            (uintptr_t)out < (uintptr_t)all[i].out + all[i].size &&
            !lies_within(&all[i], out, size))
            last = all[i].serial;
    return last != 0 ? stfi_reads_await(storage, 0, last, true, &(bool){false}) : STF_OK;
}

static void end_read(struct stfi_storage *storage, const struct read *read, bool delivers) {
    if (delivers && read->out)
        memcpy(read->out, read->pinned, read->size);
    stfi_gpu_release_idle(storage->backend, read->size, read->pinned);
    stfi_timeline_give_event(storage, read->event);
}

/* Later epochs may overwrite the source, so they wait for the copy. A copy engine needs no room
 * beside their kernels, but takes host memory only from a call that blocks. */
static stf_status queue_copy(struct stfi_storage *storage, uint64_t produced, bool from_device,
                             struct stfi_move_request *request, struct read *read) {
    struct stfi_backend *backend = storage->backend;
    struct CUevent_st *ready = NULL;
    const enum stfi_queue queue = produced < storage->queued ? STFI_READ_QUEUE : STFI_MAIN_QUEUE;
    request->by_kernel =
        !from_device || (queue == STFI_MAIN_QUEUE && read->size <= STFI_SMALL_MOVE_BYTES);
    stf_status status =
        queue == STFI_READ_QUEUE ? stfi_timeline_find(storage, &produced, &ready) : STF_OK;
    if (status == STF_OK && ready)
        status = stfi_gpu_follow_event(backend, queue, ready);
    if (status == STF_OK)
        status = stfi_gpu_move(backend, queue, request);
    if (status != STF_OK)
        return status;
    status = stfi_gpu_record_event(backend, queue, &read->event);
    if (status == STF_OK && queue == STFI_READ_QUEUE)
        status = stfi_gpu_follow_event(backend, STFI_MAIN_QUEUE, read->event);
    if (status == STF_OK)
        return STF_OK;
    const stf_status drained = stfi_gpu_drain(backend, queue);
    return drained != STF_OK ? drained : status;
}

static stf_status start(struct stfi_storage *storage, struct stfi_datum *whole,
                        struct stfi_move_request request, size_t size, size_t offset,
                        uint64_t *serial) {
    struct stfi_backend *backend = storage->backend;
    const enum stfi_place place = whole->valid & STFI_AT(STFI_DEVICE) ? STFI_DEVICE : STFI_HOST;
    struct read read = {.out = request.target, .size = size};
    stf_status status = stfi_buffer_reserve(&storage->reads.pending, sizeof read)
                            ? STF_OK
                            : stfi_fail_host_memory(backend->error, "a read");
    const bool is_distributed = stfi_is_distributed(whole);
    void *gathered = NULL;
    if (status == STF_OK && is_distributed)
        status = stfi_replicas_to_store(storage, whole, STFI_STORE_PINNED, true, &gathered);
    else if (status == STF_OK && place == STFI_DEVICE)
        status = stfi_replicas_gather(storage, whole);
    if (status == STF_OK)
        status = backend->ops->allocate(backend, STFI_HOST, size, true, &read.pinned);
    if (status != STF_OK)
        return status;
    request.target = read.pinned;
    request.source =
        (const unsigned char *)(is_distributed ? gathered : whole->copies[place]) + offset;
    read.event = stfi_timeline_take_event(&storage->timeline);
    status =
        queue_copy(storage, stfi_storage_produced(storage, whole),
                   place == STFI_DEVICE && !whole->unified && !is_distributed, &request, &read);
    if (status != STF_OK) {
        end_read(storage, &read, false);
        return status;
    }
    whole->busy_until = ++storage->queued;
    *serial = read.serial = ++storage->reads.started;
    (void)stfi_buffer_append(&storage->reads.pending, &read, sizeof read); /* there is room */
    return STF_OK;
}

stf_status stfi_read_start(struct stfi_storage *storage, const struct stfi_datum *part, void *out,
                           uint64_t *serial) {
    struct stfi_datum *whole = stfi_table_whole(&storage->table, part);
    const struct stfi_layout packed = stfi_layout_packed(&part->layout);
    const struct stfi_move_request request = {
        .target = out, .traversal = stfi_traversal_copy(&packed, &part->layout)};
    *serial = 0;
    if (packed.span == 0)
        return STF_OK;

    /* Queued work cannot read the home. Managed memory may be out of the host's reach meanwhile. */
    stf_status status = whole->valid == STFI_AT_HOME && storage->followed > storage->finished
                            ? stfi_storage_wait(storage)
                            : STF_OK;
    if (status == STF_OK)
        status = make_way(storage, out, packed.span);
    if (status != STF_OK)
        return status;
    const bool is_final =
        whole->valid == STFI_AT_HOME || !stfi_has_gpu(storage->backend) ||
        (!whole->unified && stfi_storage_produced(storage, whole) <= storage->finished);
    if (!is_final || !(whole->valid & (STFI_AT_HOME | STFI_AT(STFI_HOST))))
        return start(storage, whole, request, packed.span, part->family.offset, serial);
    const unsigned char *source =
        whole->valid & STFI_AT_HOME ? whole->wrapped : whole->copies[STFI_HOST];
    cancel_older(storage, UINT64_MAX, out, packed.span);
    if (out != source + part->family.offset)
        stfi_traversal_run(&request.traversal, out, source + part->family.offset);
    return STF_OK;
}

stf_status stfi_reads_await(struct stfi_storage *storage, uint64_t first, uint64_t last,
                            bool blocks, bool *done) {
    struct read *all = storage->reads.pending.bytes;
    stf_status status = STF_OK;
    size_t kept = 0;
    *done = true;
    for (size_t i = 0; i < read_count(storage); i++) {
        const bool is_wanted = *done && all[i].serial >= first && all[i].serial <= last;
        if (is_wanted)
            status = stfi_gpu_await_event(storage->backend, all[i].event, blocks, done);
        if (is_wanted && *done && !stfi_storage_has_lost_work(storage)) {
            if (all[i].out)
                cancel_older(storage, all[i].serial, all[i].out, all[i].size);
            end_read(storage, &all[i], true);
        } else {
            all[kept++] = all[i];
        }
    }
    storage->reads.pending.size = kept * sizeof *all;
    return status;
}

stf_status stfi_reads_yield(struct stfi_storage *storage, const void *out, size_t size) {
    const stf_status status = make_way(storage, out, size);
    if (status == STF_OK)
        cancel_older(storage, UINT64_MAX, out, size);
    return status;
}

void stfi_read_cancel(struct stfi_storage *storage, uint64_t serial) {
    struct read *all = storage->reads.pending.bytes;
    for (size_t i = 0; i < read_count(storage); i++)
        all[i].out = all[i].serial == serial ? NULL : all[i].out;
}

void stfi_reads_end(struct stfi_storage *storage, bool delivers) {
    for (size_t i = 0; i < read_count(storage); i++)
        end_read(storage, (const struct read *)storage->reads.pending.bytes + i, delivers);
    storage->reads.pending.size = 0;
}

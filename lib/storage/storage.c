#include "lib/storage/storage.h"

#include "lib/data/replicas.h"

static bool holds_memory(const struct stfi_datum *datum) {
    if (datum->devices.replicas && datum->devices.replicas->allocated != 0)
        return true;
    return stfi_storage_owns_copy(datum, STFI_DEVICE) && !datum->unified;
}

/* Either may be STFI_NO_SLOT, for an end of the list. */
static void link_up(struct stfi_storage *storage, uint32_t earlier, uint32_t later) {
    struct stfi_datum *data = storage->table.data;
    *(earlier == STFI_NO_SLOT ? &storage->first_allocated : &data[earlier].held.later) = later;
    *(later == STFI_NO_SLOT ? &storage->last_allocated : &data[later].held.earlier) = earlier;
}

void stfi_storage_relist(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (datum->held.is_listed == holds_memory(datum))
        return;
    datum->held.is_listed = !datum->held.is_listed;
    if (datum->held.is_listed) {
        const uint32_t slot = stfi_table_slot(&storage->table, datum);
        link_up(storage, storage->last_allocated, slot);
        link_up(storage, slot, STFI_NO_SLOT);
    } else {
        link_up(storage, datum->held.earlier, datum->held.later);
    }
}

void stfi_storage_init(struct stfi_storage *storage, struct stfi_backend *backend) {
    *storage = (struct stfi_storage){.backend = backend,
                                     .first_dead = STFI_NO_SLOT,
                                     .first_allocated = STFI_NO_SLOT,
                                     .last_allocated = STFI_NO_SLOT};
    stfi_table_init(&storage->table);
}

void stfi_storage_reset(struct stfi_storage *storage) {
    const struct stfi_storage before = *storage;
    stfi_table_free(&storage->table);
    stfi_storage_init(storage, storage->backend);
    storage->losses = before.losses;
    storage->allocations = before.allocations;
    storage->unpinned_at = before.unpinned_at;
    storage->unpinnings = before.unpinnings;
}

static stf_status fail_for_loss(const struct stfi_storage *storage) {
    return stfi_fail(storage->backend->error, STF_ERROR_HOST_TASK,
                     "the process stood still, so the device gave up waiting for a polled host "
                     "task; all that was written since the wait before is now unwritten");
}

static stf_status spoil_lost_work(struct stfi_storage *storage) {
    const struct stfi_table *table = &storage->table;
    for (struct stfi_datum *datum = table->data; datum < table->data + table->count; datum++) {
        if (datum->written_at <= storage->finished)
            continue;
        datum->valid = 0;
        datum->spoilt = true;
        stfi_replicas_outdate(datum);
        storage->spoils_pending |= datum->use.number != 0;
    }
    storage->losses = stfi_gpu_losses(storage->backend);
    storage->lost_after = storage->finished;
    storage->lost_until = storage->queued;
    return fail_for_loss(storage);
}

stf_status stfi_storage_wait(struct stfi_storage *storage) {
    stf_status status = storage->backend->ops->wait(storage->backend);
    if (status != STF_OK)
        return status;
    if (stfi_storage_has_lost_work(storage))
        status = spoil_lost_work(storage);
    storage->finished = storage->queued;
    stfi_reads_end(storage, status == STF_OK);
    return status;
}

stf_status stfi_storage_check_work(struct stfi_storage *storage, uint64_t count) {
    if (stfi_storage_has_lost_work(storage))
        return stfi_storage_wait(storage);
    return count > storage->lost_after && count <= storage->lost_until ? fail_for_loss(storage)
                                                                       : STF_OK;
}

void stfi_storage_stop(struct stfi_storage *storage) {
    stfi_reads_end(storage, false);
    stfi_buffer_free(&storage->reads.pending);
    stfi_timeline_free(storage);
}

stf_status stfi_storage_wait_for(struct stfi_storage *storage, const struct stfi_datum *datum) {
    const bool busy = datum->busy_until > storage->finished ||
                      (stfi_datum_is_wrapped(datum) && storage->followed > storage->finished);
    return busy ? stfi_storage_wait(storage) : STF_OK;
}

/* A pinned address can stand for another allocation only once a chunk has been unpinned. */
static void number_host_copy(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (storage->unpinnings != storage->backend->unpinnings) {
        storage->unpinnings = storage->backend->unpinnings;
        storage->unpinned_at = ++storage->allocations;
    }
    if (!datum->copies[STFI_DEVICE] || datum->held.allocation < storage->unpinned_at)
        datum->held.allocation = storage->unpinned_at;
}

static stf_status ensure_copy(struct stfi_storage *storage, struct stfi_datum *datum,
                              enum stfi_place place, bool idle) {
    if (datum->copies[place])
        return STF_OK;
    void *memory = NULL;
    const stf_status status =
        storage->backend->ops->allocate(storage->backend, place, datum->layout.span, idle, &memory);
    if (status != STF_OK)
        return status;
    datum->copies[place] = memory;
    if (place == STFI_DEVICE)
        datum->held.allocation = ++storage->allocations;
    else
        number_host_copy(storage, datum);
    if (datum->unified)
        datum->copies[STFI_HOST] = datum->copies[STFI_DEVICE] = memory;
    stfi_storage_relist(storage, datum);
    return STF_OK;
}

stf_status stfi_storage_ensure_device_copy(struct stfi_storage *storage, struct stfi_datum *datum) {
    return ensure_copy(storage, datum, STFI_DEVICE, false);
}

/* The copy is forgotten even on failure. It may have been freed all the same, and a second try
 * would then free whatever was given its address. */
static stf_status release_copy(struct stfi_storage *storage, struct stfi_datum *datum,
                               enum stfi_place place) {
    if (!stfi_storage_owns_copy(datum, place))
        return STF_OK;
    const stf_status status = storage->backend->ops->release(
        storage->backend, place, datum->layout.span, datum->copies[place]);
    datum->copies[place] = NULL;
    if (datum->unified)
        datum->copies[STFI_HOST] = datum->copies[STFI_DEVICE] = NULL;
    stfi_storage_relist(storage, datum);
    return status;
}

stf_status stfi_storage_release_device_copy(struct stfi_storage *storage,
                                            struct stfi_datum *datum) {
    return release_copy(storage, datum, STFI_DEVICE);
}

static void note_copy(const struct stfi_storage *storage, const struct stfi_datum *datum,
                      enum stfi_copy_way way, size_t bytes) {
    if (storage->on_copy)
        storage->on_copy(storage->on_copy_user, datum, way, bytes);
}

/* The gaps of wrapped memory are the user's. Those of the library's copies may be overwritten,
 * which makes the move one run of bytes. */
static stf_status queue_move(struct stfi_storage *storage, struct stfi_datum *datum, void *target,
                             const void *source) {
    const struct stfi_layout *layout = &datum->layout;
    const struct stfi_move_request request = {
        .target = target,
        .source = source,
        .traversal = target == datum->wrapped ? stfi_traversal_copy(layout, layout)
                                              : (struct stfi_traversal){.run = layout->span},
        .by_kernel = target == datum->copies[STFI_HOST] && layout->span <= STFI_SMALL_MOVE_BYTES,
    };
    stfi_storage_note_producer(storage, datum);
    const stf_status status = storage->backend->ops->move(storage->backend, &request);
    if (status == STF_OK)
        note_copy(storage, datum,
                  target == datum->copies[STFI_DEVICE] ? STFI_COPY_TO_DEVICE : STFI_COPY_TO_HOST,
                  target == datum->wrapped ? stfi_layout_bytes(layout) : layout->span);
    return status;
}

static void copy_on_host(const struct stfi_storage *storage, const struct stfi_datum *datum,
                         void *target, const void *source) {
    const struct stfi_traversal traversal = stfi_traversal_copy(&datum->layout, &datum->layout);
    stfi_traversal_run(&traversal, target, source);
    note_copy(storage, datum, STFI_COPY_ON_HOST, stfi_layout_bytes(&datum->layout));
}

/* The home becomes valid only before the first use and by a call that has waited, and queued work
 * on the host copy would have made that valid too. So this thread may write it. */
static stf_status load_home(struct stfi_storage *storage, struct stfi_datum *datum,
                            enum stfi_place place) {
    stf_status status = storage->followed > storage->finished ? stfi_storage_wait(storage) : STF_OK;
    if (status == STF_OK)
        status = ensure_copy(storage, datum, place, true);
    if (status == STF_OK && place == STFI_DEVICE)
        status = queue_move(storage, datum, datum->copies[place], datum->wrapped);
    else if (status == STF_OK)
        copy_on_host(storage, datum, datum->copies[place], datum->wrapped);
    if (status == STF_OK)
        datum->valid |= STFI_AT(place);
    return status;
}

stf_status stfi_storage_prepare(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (datum->layout.span == 0 || datum->memory == STFI_MEMORY_TILE)
        return STF_OK;
    stf_status status = STF_OK;
    const bool stays_away = datum->devices.avoids_device_0 || datum->held.spills;
    if (datum->valid == STFI_AT_HOME && (datum->use.first_needs & STFI_NEEDS_CONTENTS))
        status = load_home(storage, datum, stays_away ? STFI_HOST : datum->use.first_place);

    unsigned places = stfi_use_places(datum->use);
    if (datum->held.spills && !stfi_datum_is_temporary(datum))
        places = STFI_AT(STFI_HOST);
    if (stfi_datum_is_temporary(datum) || datum->devices.avoids_device_0)
        places &= datum->unified ? 0 : STFI_AT(STFI_HOST);
    for (int place = 0; place < STFI_PLACES && status == STF_OK; place++)
        if (places & STFI_AT(place))
            status = ensure_copy(storage, datum, place, false);
    return status;
}

void stfi_storage_drop_invalid(struct stfi_storage *storage, struct stfi_datum *datum) {
    for (int place = 0; place < STFI_PLACES; place++)
        if (!(datum->valid & STFI_AT(place)))
            (void)release_copy(storage, datum, place);
    if (!(datum->valid & STFI_AT(STFI_DEVICE)))
        (void)stfi_replicas_release(storage, datum);
}

stf_status stfi_storage_drop_spare_copies(struct stfi_storage *storage) {
    /* Afterwards a home may be all that is valid, and loading it assumes that nothing is queued. */
    stf_status status = stfi_storage_wait(storage);
    for (uint32_t slot = storage->first_allocated; slot != STFI_NO_SLOT && status == STF_OK;) {
        struct stfi_datum *datum = &storage->table.data[slot];
        slot = datum->held.later;
        status = stfi_replicas_drop_spare(storage, datum);
        if (status != STF_OK || !stfi_datum_is_live(datum) ||
            !stfi_storage_owns_copy(datum, STFI_DEVICE) || datum->unified ||
            datum->loans.freezes != 0 || (datum->use.ways & STFI_WAYS_DEVICE) ||
            datum->valid == STFI_AT(STFI_DEVICE))
            continue;
        datum->valid &= (uint8_t)~STFI_AT(STFI_DEVICE);
        status = release_copy(storage, datum, STFI_DEVICE);
    }
    return status;
}

stf_status stfi_storage_drop_stale_host_copies(struct stfi_storage *storage) {
    stf_status status = STF_OK;
    for (uint32_t slot = storage->first_allocated; slot != STFI_NO_SLOT && status == STF_OK;) {
        struct stfi_datum *datum = &storage->table.data[slot];
        slot = datum->held.later;
        if (!datum->unified && !(datum->valid & STFI_AT(STFI_HOST)) && !datum->loans.acquired &&
            datum->loans.freezes == 0 && datum->use.number == 0)
            status = release_copy(storage, datum, STFI_HOST);
    }
    return status;
}

/* From the host copy, if that is valid and the device's is not. */
static stf_status upload(struct stfi_storage *storage, struct stfi_datum *datum) {
    if ((datum->valid & STFI_AT_BOTH) != STFI_AT(STFI_HOST))
        return STF_OK;
    stfi_replicas_outdate(datum);
    const stf_status status =
        queue_move(storage, datum, datum->copies[STFI_DEVICE], datum->copies[STFI_HOST]);
    if (status == STF_OK)
        datum->valid |= STFI_AT(STFI_DEVICE);
    return status;
}

stf_status stfi_storage_download(struct stfi_storage *storage, struct stfi_datum *datum) {
    stf_status status = ensure_copy(storage, datum, STFI_HOST, false);
    if (status == STF_OK && stfi_is_distributed(datum)) {
        status = stfi_replicas_download(storage, datum);
        if (status == STF_OK)
            note_copy(storage, datum, STFI_COPY_TO_HOST, stfi_layout_bytes(&datum->layout));
        return status;
    }
    if (status == STF_OK)
        status = stfi_replicas_gather(storage, datum);
    return status == STF_OK
               ? queue_move(storage, datum, datum->copies[STFI_HOST], datum->copies[STFI_DEVICE])
               : status;
}

static stf_status to_host_copy(struct stfi_storage *storage, struct stfi_datum *datum,
                               bool contents) {
    const bool fetch = contents && !(datum->valid & STFI_AT(STFI_HOST));
    stf_status status = fetch ? stfi_storage_download(storage, datum)
                              : ensure_copy(storage, datum, STFI_HOST, true);
    if (status == STF_OK)
        status = stfi_storage_wait_for(storage, datum);
    if (status == STF_OK && fetch)
        datum->valid |= STFI_AT(STFI_HOST);
    return status;
}

static stf_status to_home(struct stfi_storage *storage, struct stfi_datum *datum, bool contents) {
    if (!contents || (datum->valid & STFI_AT_HOME))
        return stfi_storage_wait_for(storage, datum);

    stf_status status = STF_OK;
    /* CUDA is slow to copy a few bytes to pageable memory, but slower to pin some. */
    const bool is_read_often = datum->held.came_home && datum->layout.span <= STFI_SMALL_MOVE_BYTES;
    datum->held.came_home = true;
    if (datum->layout.has_gaps || is_read_often || (datum->valid & STFI_AT(STFI_HOST)) ||
        stfi_is_distributed(datum)) {
        status = to_host_copy(storage, datum, true);
        if (status == STF_OK)
            copy_on_host(storage, datum, datum->wrapped, datum->copies[STFI_HOST]);
    } else {
        status = stfi_replicas_gather(storage, datum);
        if (status == STF_OK)
            status = queue_move(storage, datum, datum->wrapped, datum->copies[STFI_DEVICE]);
        if (status == STF_OK)
            status = stfi_storage_wait(storage);
    }
    if (status == STF_OK)
        datum->valid |= STFI_AT_HOME;
    return status;
}

stf_status stfi_storage_to_host(struct stfi_storage *storage, struct stfi_datum *datum,
                                bool contents, void **memory) {
    const bool at_home = datum->memory == STFI_MEMORY_PAGEABLE;
    contents &= datum->valid != 0;
    stf_status status = STF_OK;
    if (datum->layout.span == 0)
        status = stfi_storage_wait_for(storage, datum);
    else if (at_home)
        status = to_home(storage, datum, contents);
    else
        status = to_host_copy(storage, datum, contents);
    *memory = at_home ? datum->wrapped : datum->copies[STFI_HOST];
    return status;
}

stf_status stfi_storage_to_device(struct stfi_storage *storage, struct stfi_datum *datum,
                                  bool contents, void **memory) {
    *memory = NULL;
    if (datum->layout.span == 0)
        return STF_OK;
    stf_status status = ensure_copy(storage, datum, STFI_DEVICE, false);
    if (status == STF_OK && contents)
        status = stfi_replicas_gather(storage, datum);
    if (status == STF_OK && contents && datum->valid == STFI_AT_HOME)
        status = load_home(storage, datum, STFI_DEVICE);
    else if (status == STF_OK && contents)
        status = upload(storage, datum);
    *memory = datum->copies[STFI_DEVICE];
    return status;
}

void stfi_storage_caller_wrote(struct stfi_datum *datum, enum stfi_place place) {
    stfi_replicas_outdate(datum);
    if (datum->unified)
        datum->valid = STFI_AT_BOTH;
    else if (place == STFI_DEVICE)
        datum->valid = STFI_AT(STFI_DEVICE);
    else
        datum->valid = datum->memory == STFI_MEMORY_PAGEABLE ? STFI_AT_HOME : STFI_AT(STFI_HOST);
}

stf_status stfi_storage_refresh_device(struct stfi_storage *storage, struct stfi_datum *datum) {
    return datum->memory == STFI_MEMORY_DEVICE ? upload(storage, datum) : STF_OK;
}

void stfi_storage_bind(struct stfi_storage *storage, struct stfi_datum *datum, const void *memory,
                       enum stfi_memory kind) {
    static const uint8_t places[] = {
        [STFI_MEMORY_PAGEABLE] = STFI_AT_HOME,
        [STFI_MEMORY_PINNED] = STFI_AT(STFI_HOST),
        [STFI_MEMORY_DEVICE] = STFI_AT(STFI_DEVICE),
        [STFI_MEMORY_UNIFIED] = STFI_AT_BOTH,
    };
    datum->memory = (uint8_t)kind;
    datum->valid = places[kind];
    datum->wrapped = (void *)memory;
    datum->unified = kind == STFI_MEMORY_UNIFIED;
    for (int place = 0; place < STFI_PLACES; place++)
        datum->copies[place] = datum->valid & STFI_AT(place) ? datum->wrapped : NULL;
    if (datum->valid & STFI_AT(STFI_DEVICE)) /* adopting it ordered us after some work */
        stfi_storage_note_producer(storage, datum);
    stfi_storage_relist(storage, datum);
}

void stfi_storage_hand_over(struct stfi_storage *storage, struct stfi_datum *from,
                            struct stfi_datum *to) {
    to->memory = from->memory;
    to->valid = from->valid;
    to->unified = from->unified;
    memcpy(to->copies, from->copies, sizeof to->copies);
    to->busy_until = from->busy_until;
    to->produced_at = from->produced_at;
    to->written_at = from->written_at;
    to->devices = from->devices;
    to->write_back = from->write_back;
    to->site = from->site;
    stfi_storage_relist(storage, to);

    from->busy_until = from->produced_at = from->written_at = 0;
    from->devices = (struct stfi_distribution){0};
    from->spoilt = false;
}

stf_status stfi_storage_start_write_back(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (datum->memory == STFI_MEMORY_DEVICE)
        return upload(storage, datum);
    if (!datum->write_back || datum->valid != STFI_AT(STFI_DEVICE))
        return STF_OK;
    const stf_status status = stfi_storage_download(storage, datum);
    if (status == STF_OK)
        datum->valid |= STFI_AT(STFI_HOST);
    return status;
}

void stfi_storage_end_write_back(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (datum->memory == STFI_MEMORY_PAGEABLE && datum->write_back && datum->valid != 0 &&
        !(datum->valid & STFI_AT_HOME))
        copy_on_host(storage, datum, datum->wrapped, datum->copies[STFI_HOST]);
}

void stfi_storage_retire(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (stfi_storage_owns_copy(datum, STFI_HOST) || stfi_storage_owns_copy(datum, STFI_DEVICE) ||
        datum->devices.replicas) {
        datum->next = storage->first_dead;
        storage->first_dead = stfi_table_slot(&storage->table, datum);
    } else {
        stfi_table_recycle(&storage->table, datum);
    }
}

void stfi_storage_end_handle(struct stfi_storage *storage, struct stfi_datum *datum) {
    stfi_table_end_handle(datum);
    if (datum->use.number == 0)
        stfi_storage_retire(storage, datum);
}

stf_status stfi_storage_reap(struct stfi_storage *storage) {
    stf_status status = STF_OK;
    uint32_t slot = storage->first_dead;
    storage->first_dead = STFI_NO_SLOT;
    while (slot != STFI_NO_SLOT) {
        struct stfi_datum *datum = &storage->table.data[slot];
        slot = datum->next;
        for (int place = 0; place < STFI_PLACES; place++) {
            const stf_status released = release_copy(storage, datum, place);
            status = released != STF_OK ? released : status;
        }
        if (datum->devices.replicas) {
            const stf_status released = stfi_replicas_release(storage, datum);
            status = released != STF_OK ? released : status;
        }
        stfi_table_recycle(&storage->table, datum);
    }
    return status;
}

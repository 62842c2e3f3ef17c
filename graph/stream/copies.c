#include "graph/stream/copies.h"

#include "graph/builtin/mover.h"

/* One datum's copies. */
struct copier {
    struct stfi_streams *streams;
    const struct stfi_datum *whole;
    const struct stfi_moment *after;
    struct stfi_moment *done;
};

/* One end of a copy. The datum's host copy counts as being in the pinned store. */
struct end {
    unsigned store;
    bool is_host_copy;
};

static const struct end host_end = {STFI_STORE_PINNED, true};

static struct end end_in(unsigned store) {
    return (struct end){store, false};
}

static unsigned char *address_at(const struct copier *copier, struct end end, size_t offset) {
    return end.is_host_copy ? (unsigned char *)copier->whole->copies[STFI_HOST] + offset
                            : stfi_address_in(copier->whole, end.store, offset);
}

static struct stfi_backend *backend_of(const struct copier *copier) {
    return copier->streams->devices->backend;
}

static struct stfi_move_request request_for(const struct copier *copier,
                                            const struct stfi_part *part, struct end target,
                                            struct end source) {
    struct stfi_layout layout;
    const size_t offset = stfi_part_layout(&copier->whole->layout, part, &layout);
    return (struct stfi_move_request){.target = address_at(copier, target, offset),
                                      .source = address_at(copier, source, offset),
                                      .traversal = stfi_traversal_copy(&layout, &layout)};
}

/* Copy engines take runs of bytes to or from a device. CUDA would make the calling thread wait for
 * a copy within the host, and may treat managed memory as pageable. */
static bool needs_kernel(const struct stfi_move_request *request, unsigned to, unsigned from) {
    return request->traversal.rank != 0 || to == STFI_STORE_MANAGED || from == STFI_STORE_MANAGED ||
           to == from;
}

/* Only device 0 can be counted on to reach wrapped device memory. */
static unsigned carrier_of(const struct stfi_datum *whole, unsigned to, unsigned from) {
    if (from == 0 && whole->memory == STFI_MEMORY_DEVICE)
        return 0;
    if (stfi_store_is_device(to))
        return to;
    return stfi_store_is_device(from) ? from : 0;
}

static stf_status issue(const struct copier *copier, const struct stfi_move_request *request,
                        unsigned to, unsigned from, cudaStream_t stream) {
    const struct stfi_member *members = copier->streams->devices->members;
    struct stfi_error *error = backend_of(copier)->error;
    struct stfi_move_request for_kernel = *request;
    for_kernel.by_kernel = true;
    if (needs_kernel(request, to, from))
        return stfi_mover_run(members[0].device, &for_kernel, stream);
    if (stfi_store_is_device(to) && stfi_store_is_device(from))
        return STFI_CUDA(error, cudaMemcpyPeerAsync, request->target,
                         members[to].device->context.ordinal, request->source,
                         members[from].device->context.ordinal, request->traversal.run, stream);
    return STFI_CUDA(error, cudaMemcpyAsync, request->target, request->source,
                     request->traversal.run, cudaMemcpyDefault, stream);
}

static stf_status carry(const struct copier *copier, const struct stfi_part *part,
                        struct end target, struct end source, const struct stfi_moment *after,
                        struct stfi_mark *mark) {
    const struct stfi_move_request request = request_for(copier, part, target, source);
    const unsigned id = stfi_copy_stream(carrier_of(copier->whole, target.store, source.store));
    cudaStream_t stream = NULL;
    stf_status status = stfi_stream_open(copier->streams, id, after, &stream);
    if (status == STF_OK)
        status = issue(copier, &request, target.store, source.store, stream);
    return status == STF_OK ? stfi_stream_mark(copier->streams, id, mark) : status;
}

/* Arrivals in one store follow each other, so that the latest stands for all. */
static stf_status replicate(const struct copier *copier, const struct stfi_piece *piece,
                            unsigned to, unsigned from) {
    struct stfi_mark *arrivals = copier->whole->devices.replicas->arrivals;
    struct stfi_moment after = *copier->after;
    stfi_moment_add(&after, arrivals[to]);
    if (from != piece->owner)
        stfi_moment_add(&after, arrivals[from]);
    const stf_status status =
        carry(copier, &piece->part, end_in(to), end_in(from), &after, &arrivals[to]);
    if (status == STF_OK)
        stfi_directory_share(&copier->whole->devices.replicas->directory, piece, to);
    return status;
}

/* A piece comes from its owner and not from any holder, so that no device waits for another's copy.
 */
static stf_status bring_piece(const struct copier *copier, const struct stfi_piece *piece,
                              unsigned to) {
    struct stfi_backend *backend = backend_of(copier);
    const unsigned from = piece->owner;
    if (!stfi_store_is_device(to) || !stfi_store_is_device(from))
        return replicate(copier, piece, to, from);

    struct stfi_layout layout;
    (void)stfi_part_layout(&copier->whole->layout, &piece->part, &layout);
    const bool one_run = stfi_traversal_copy(&layout, &layout).rank == 0;
    const bool direct = (one_run ? backend->links.peers : backend->links.reach)[to] & STFI_IN(from);
    *(direct ? &backend->traffic.peer_bytes : &backend->traffic.staged_bytes) +=
        stfi_layout_bytes(&layout);
    if (direct)
        return replicate(copier, piece, to, from);
    const stf_status status = piece->holders & STFI_IN(STFI_STORE_PINNED)
                                  ? STF_OK
                                  : replicate(copier, piece, STFI_STORE_PINNED, from);
    return status == STF_OK ? replicate(copier, piece, to, STFI_STORE_PINNED) : status;
}

static stf_status fail_for_memory(const struct copier *copier) {
    return stfi_fail_host_memory(backend_of(copier)->error, "a datum's directory");
}

static stf_status bring(const struct copier *copier, const struct stfi_part *part, unsigned store) {
    struct stfi_replicas *replicas = copier->whole->devices.replicas;
    if (!stfi_directory_cut(&replicas->directory, part, STFI_IN(store)))
        return fail_for_memory(copier);
    STFI_FOR_PIECES(piece, &replicas->directory, part, STFI_IN(store)) {
        const stf_status status = bring_piece(copier, piece, store);
        if (status != STF_OK)
            return status;
    }
    /* A piece that is there already may still be on its way. That holds even if the store owns it,
     * as the parts of a loop write a whole output side by side. */
    stfi_moment_add(copier->done, replicas->arrivals[store]);
    return STF_OK;
}

static stf_status download(const struct copier *copier, const struct stfi_part *part) {
    struct stfi_directory *directory = &copier->whole->devices.replicas->directory;
    if (!stfi_directory_cut(directory, part, 0))
        return fail_for_memory(copier);
    STFI_FOR_PIECES(piece, directory, part, 0) {
        struct stfi_mark mark = {0};
        const stf_status status =
            carry(copier, &piece->part, host_end, end_in(piece->owner), copier->after, &mark);
        if (status != STF_OK)
            return status;
        stfi_moment_add(copier->done, mark);
    }
    return STF_OK;
}

static stf_status upload_to(const struct copier *copier, const struct stfi_part *part,
                            unsigned store) {
    struct stfi_mark mark = {0};
    const stf_status status = carry(copier, part, end_in(store), host_end, copier->after, &mark);
    stfi_moment_add(copier->done, mark);
    if (status == STF_OK &&
        !stfi_directory_write(&copier->whole->devices.replicas->directory, part, store))
        return fail_for_memory(copier);
    return status;
}

/* Each layer goes to the preferred store if that has memory for it, or else to a wanted one that
 * has. */
static stf_status upload(const struct copier *copier, const struct stfi_part *part,
                         unsigned preferred) {
    const struct stfi_replicas *replicas = copier->whole->devices.replicas;
    stf_status status = STF_OK;
    for (struct stfi_interval rest = stfi_part_layers(&replicas->layers, part);
         rest.lower < rest.upper && status == STF_OK;) {
        unsigned store = preferred;
        size_t until = stfi_held_until(copier->whole, store, rest.lower);
        if (until == 0)
            until = stfi_held_by_wanted(copier->whole, rest.lower, &store);
        if (until == 0)
            return stfi_fail(backend_of(copier)->error, STF_ERROR_INVALID_ARGUMENT,
                             "stf has a bug: no store has memory for an upload");
        const struct stfi_interval run = {rest.lower, stfi_smaller(until, rest.upper)};
        const struct stfi_part own = stfi_part_within(&replicas->layers, *part, run);
        status = upload_to(copier, &own, store);
        rest.lower = run.upper;
    }
    return status;
}

stf_status stfi_gather(struct stfi_streams *streams, const struct stfi_datum *whole,
                       const struct stfi_part *part, unsigned store) {
    if (stfi_directory_holders(&whole->devices.replicas->directory, part) & STFI_IN(store))
        return STF_OK;
    const struct stfi_moment after = {0};
    struct stfi_moment done = {0};
    const struct copier copier = {streams, whole, &after, &done};
    const stf_status status = stfi_streams_fork(streams);
    return stfi_streams_join(streams, status == STF_OK ? bring(&copier, part, store) : status);
}

stf_status stfi_download(struct stfi_streams *streams, const struct stfi_datum *whole) {
    const struct stfi_part all = stfi_part_all(&whole->layout);
    const struct stfi_moment after = {0};
    struct stfi_moment done = {0};
    const struct copier copier = {streams, whole, &after, &done};
    const stf_status status = stfi_streams_fork(streams);
    return stfi_streams_join(streams, status == STF_OK ? download(&copier, &all) : status);
}

static struct stfi_parts parts_of(const struct stfi_assignment *assignment, uint32_t number) {
    const struct stfi_datum *datum = stfi_assigned_datum(assignment, number);
    return stfi_parts_of(&stfi_table_whole(assignment->table, datum)->layout, datum->family.offset,
                         &datum->layout);
}

/* NULL for data that need no copies. A fused kernel's scratch is the launch's own. */
static const struct stfi_datum *whole_of(const struct stfi_job *job, const struct stfi_op *op,
                                         const struct stfi_operand *operand) {
    return op->kind == STFI_HOST_CALL || job->plan->data[operand->datum].size_class != 0
               ? NULL
               : stfi_assigned_whole(job->assignment, operand);
}

stf_status stfi_copy_inputs(struct stfi_streams *streams, const struct stfi_placed_job *placed,
                            const struct stfi_op *op, const struct stfi_moment *after,
                            struct stfi_moment *done) {
    const struct stfi_job *job = placed->job;
    stf_status status = STF_OK;
    STFI_FOR_DATA (operand, job->plan, op) {
        const struct copier copier = {streams, whole_of(job, op, operand), after, done};
        const unsigned store = placed->stores[operand - job->plan->operands];
        if (!copier.whole)
            continue;
        placed->bindings[operand->datum].copies[STFI_DEVICE] =
            stfi_address_in(copier.whole, store,
                            stfi_assigned_datum(job->assignment, operand->datum)->family.offset);
        /* A marker writes its outputs only at some of its passes. */
        if (!(operand->mode & STFI_READS) && !stfi_kind_is_marker(op->kind))
            continue;
        const struct stfi_parts parts = parts_of(job->assignment, operand->datum);
        for (unsigned i = 0; i < parts.count && status == STF_OK; i++)
            status = bring(&copier, &parts.of[i], store);
    }
    return status;
}

stf_status stfi_note_outputs(const struct stfi_placed_job *placed, const struct stfi_op *op,
                             struct stfi_error *error) {
    const struct stfi_job *job = placed->job;
    STFI_FOR_DATA (operand, job->plan, op) {
        const struct stfi_datum *whole = whole_of(job, op, operand);
        if (!whole || !(operand->mode & STFI_WRITES))
            continue;
        const struct stfi_parts parts = parts_of(job->assignment, operand->datum);
        for (unsigned i = 0; i < parts.count; i++)
            if (!stfi_directory_write(&whole->devices.replicas->directory, &parts.of[i],
                                      placed->stores[operand - job->plan->operands]))
                return stfi_fail_host_memory(error, "a datum's directory");
    }
    return STF_OK;
}

/* An upload goes where the task that it serves wants the datum, or else where any task does. */
stf_status stfi_copy_fetched(struct stfi_streams *streams, const struct stfi_placed_job *placed,
                             const struct stfi_op *fetch, const struct stfi_moment *after,
                             struct stfi_moment *done) {
    const struct stfi_job *job = placed->job;
    const struct stfi_assignment *assignment = job->assignment;
    const struct stfi_access *access = stfi_accesses(job->plan, fetch);
    const struct copier copier = {
        streams, stfi_assigned_datum(assignment, job->plan->data[access->datum].whole), after,
        done};
    const struct stfi_parts parts = parts_of(assignment, access->datum);
    stf_status status = STF_OK;
    for (unsigned i = 0; i < parts.count && status == STF_OK; i++) {
        if (access->place == STFI_HOST)
            status = download(&copier, &parts.of[i]);
        else if (fetch->served != STFI_NONE)
            status = upload(&copier, &parts.of[i], placed->stores[fetch->served]);
        else
            status = upload(&copier, &parts.of[i],
                            stfi_first_store(copier.whole->devices.replicas->wanted));
    }
    return status;
}

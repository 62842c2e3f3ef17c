#include "graph/spread/courier.h"

/* One end of a copy. The datum's host copy counts as being in the pinned store. */
struct end {
    unsigned store;
    unsigned char *start;
};

static struct end end_in(const struct stfi_courier *courier, unsigned store) {
    return (struct end){store, stfi_copy_in(courier->whole, store)};
}

static struct end host_end(const struct stfi_courier *courier) {
    return (struct end){STFI_STORE_PINNED, courier->whole->copies[STFI_HOST]};
}

static struct stfi_backend *backend_of(const struct stfi_courier *courier) {
    return courier->lanes->team->backend;
}

static struct stfi_move_request request_for(const struct stfi_courier *courier,
                                            const struct stfi_part *part, struct end target,
                                            struct end source) {
    struct stfi_layout layout;
    const size_t offset = stfi_part_layout(&courier->whole->layout, part, &layout);
    return (struct stfi_move_request){.target = target.start + offset,
                                      .source = source.start + offset,
                                      .walk = stfi_walk_copy(&layout, &layout)};
}

/* Copy engines take runs of bytes to or from a device. CUDA would make the calling thread wait for
 * a copy within the host, and may treat managed memory as pageable. */
static bool needs_kernel(const struct stfi_move_request *request, unsigned to, unsigned from) {
    return request->walk.rank != 0 || to == STFI_STORE_MANAGED || from == STFI_STORE_MANAGED ||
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

static stf_status issue(const struct stfi_courier *courier, const struct stfi_move_request *request,
                        unsigned to, unsigned from, cudaStream_t stream) {
    const struct stfi_member *members = courier->lanes->team->members;
    struct stfi_error *error = backend_of(courier)->error;
    if (needs_kernel(request, to, from))
        return stfi_mover_launch(members[0].device, request, stream);
    if (stfi_store_is_device(to) && stfi_store_is_device(from))
        return STFI_CUDA(error, cudaMemcpyPeerAsync, request->target,
                         members[to].device->context.ordinal, request->source,
                         members[from].device->context.ordinal, request->walk.run, stream);
    return STFI_CUDA(error, cudaMemcpyAsync, request->target, request->source, request->walk.run,
                     cudaMemcpyDefault, stream);
}

static stf_status carry(const struct stfi_courier *courier, const struct stfi_part *part,
                        struct end target, struct end source, const struct stfi_moment *after,
                        struct stfi_mark *mark) {
    const struct stfi_move_request request = request_for(courier, part, target, source);
    const unsigned lane = stfi_copy_lane(carrier_of(courier->whole, target.store, source.store));
    cudaStream_t stream = NULL;
    stf_status status = stfi_lane_open(courier->lanes, lane, after, &stream);
    if (status == STF_OK)
        status = issue(courier, &request, target.store, source.store, stream);
    return status == STF_OK ? stfi_lane_mark(courier->lanes, lane, mark) : status;
}

/* Arrivals in one store follow each other, so that the latest stands for all. */
static stf_status replicate(const struct stfi_courier *courier, const struct stfi_piece *piece,
                            unsigned to, unsigned from) {
    struct stfi_mark *arrivals = courier->whole->replicas->arrivals;
    struct stfi_moment after = *courier->after;
    stfi_moment_add(&after, arrivals[to]);
    if (from != piece->owner)
        stfi_moment_add(&after, arrivals[from]);
    const stf_status status = carry(courier, &piece->part, end_in(courier, to),
                                    end_in(courier, from), &after, &arrivals[to]);
    if (status == STF_OK)
        stfi_directory_share(&courier->whole->replicas->directory, piece, to);
    return status;
}

/* A piece comes from its owner and not from any holder, so that no device waits for another's copy.
 */
static stf_status bring_piece(const struct stfi_courier *courier, const struct stfi_piece *piece,
                              unsigned to) {
    struct stfi_backend *backend = backend_of(courier);
    const unsigned from = piece->owner;
    if (!stfi_store_is_device(to) || !stfi_store_is_device(from))
        return replicate(courier, piece, to, from);

    struct stfi_layout layout;
    (void)stfi_part_layout(&courier->whole->layout, &piece->part, &layout);
    const bool one_run = stfi_walk_copy(&layout, &layout).rank == 0;
    const bool direct = (one_run ? backend->links.peers : backend->links.reach)[to] & STFI_IN(from);
    *(direct ? &backend->traffic.peer_bytes : &backend->traffic.staged_bytes) +=
        stfi_layout_bytes(&layout);
    if (direct)
        return replicate(courier, piece, to, from);
    const stf_status status = piece->holders & STFI_IN(STFI_STORE_PINNED)
                                  ? STF_OK
                                  : replicate(courier, piece, STFI_STORE_PINNED, from);
    return status == STF_OK ? replicate(courier, piece, to, STFI_STORE_PINNED) : status;
}

static stf_status fail_for_memory(const struct stfi_courier *courier) {
    return stfi_fail_host_memory(backend_of(courier)->error, "a datum's directory");
}

stf_status stfi_courier_bring(const struct stfi_courier *courier, const struct stfi_part *part,
                              unsigned store) {
    struct stfi_replicas *replicas = courier->whole->replicas;
    if (!stfi_directory_cut(&replicas->directory, part, STFI_IN(store)))
        return fail_for_memory(courier);
    STFI_FOR_PIECES(piece, &replicas->directory, part, STFI_IN(store)) {
        const stf_status status = bring_piece(courier, piece, store);
        if (status != STF_OK)
            return status;
    }
    /* A piece that is there already may still be on its way. */
    if (stfi_directory_holding(&replicas->directory, part).owners & ~STFI_IN(store))
        stfi_moment_add(courier->done, replicas->arrivals[store]);
    return STF_OK;
}

stf_status stfi_courier_download(const struct stfi_courier *courier, const struct stfi_part *part) {
    struct stfi_directory *directory = &courier->whole->replicas->directory;
    if (!stfi_directory_cut(directory, part, 0))
        return fail_for_memory(courier);
    STFI_FOR_PIECES(piece, directory, part, 0) {
        struct stfi_mark mark = {0};
        const stf_status status = carry(courier, &piece->part, host_end(courier),
                                        end_in(courier, piece->owner), courier->after, &mark);
        if (status != STF_OK)
            return status;
        stfi_moment_add(courier->done, mark);
    }
    return STF_OK;
}

stf_status stfi_courier_upload(const struct stfi_courier *courier, const struct stfi_part *part,
                               unsigned store) {
    struct stfi_mark mark = {0};
    const stf_status status =
        carry(courier, part, end_in(courier, store), host_end(courier), courier->after, &mark);
    stfi_moment_add(courier->done, mark);
    if (status == STF_OK &&
        !stfi_directory_write(&courier->whole->replicas->directory, part, store))
        return fail_for_memory(courier);
    return status;
}

stf_status stfi_gather(struct stfi_spread_lanes *lanes, const struct stfi_datum *whole) {
    const struct stfi_part all = stfi_part_all(&whole->layout);
    if (stfi_directory_holders(&whole->replicas->directory, &all) & STFI_IN(0))
        return STF_OK;
    const struct stfi_moment after = {0};
    struct stfi_moment done = {0};
    const struct stfi_courier courier = {lanes, whole, &after, &done};
    const stf_status status = stfi_lanes_fork(lanes);
    return stfi_lanes_join(lanes,
                           status == STF_OK ? stfi_courier_bring(&courier, &all, 0) : status);
}

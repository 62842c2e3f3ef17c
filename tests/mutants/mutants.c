/* Faults that the random tests must catch. STF_MUTANT names the one that is active.
 *
 * The linker puts each wrapper here in front of one of the engine's functions. A mutant changes
 * that function's arguments or results, and so depends on its interface but not on its text. */
#include "graph/stream/copies.h"
#include "graph/stream/issue.h"
#include "lib/base/ranking.h"
#include "lib/cache/form.h"
#include "lib/ir/dependences.h"
#include "lib/ir/kernel.h"
#include "lib/loop/traits.h"
#include "lib/passes/passes.h"
#include "lib/place/prepare.h"

#include <stdlib.h>
#include <string.h>

/* meson.build finds the functions by this macro, at the start of a line. */
#define WRAP(type, name, ...)                                                                      \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    type __wrap_##name(__VA_ARGS__)
#define REAL(name) __real_##name

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names

static bool is(const char *mutant) {
    const char *active = getenv("STF_MUTANT");
    return active && strcmp(active, mutant) == 0;
}

/* Edges. */

typedef bool edge_test(const struct stfi_dag *dag, uint32_t from, uint32_t to, uint32_t position);

static void drop_edges(struct stfi_edges *edges, const struct stfi_dag *dag, edge_test *drops) {
    for (uint32_t to = 0, e = 0, kept = 0; to < edges->node_count; edges->start[++to] = kept)
        for (uint32_t position = 0; e < edges->start[to + 1]; e++, position++)
            if (!drops(dag, edges->from[e], to, position))
                edges->from[kept++] = edges->from[e];
}

/* Whether all that the two have in common, the arena aside, is used in these modes. */
static bool meet_only_as(const struct stfi_dag *dag, uint32_t from, unsigned first, uint32_t to,
                         unsigned second) {
    bool meet = false;
    STFI_FOR_ACCESSES (a, dag, &dag->ops[from]) {
        STFI_FOR_ACCESSES (b, dag, &dag->ops[to]) {
            if (a->datum != b->datum || a->datum == dag->datum_count)
                continue;
            if (!(a->mode & first) || (a->mode & ~first & STFI_WRITES) || (b->mode & ~second))
                return false;
            meet = true;
        }
    }
    return meet;
}

static bool is_write_after_read(const struct stfi_dag *dag, uint32_t from, uint32_t to,
                                uint32_t position) {
    (void)position;
    return meet_only_as(dag, from, STFI_READS, to, STFI_READS | STFI_WRITES);
}

static bool is_write_after_write(const struct stfi_dag *dag, uint32_t from, uint32_t to,
                                 uint32_t position) {
    (void)position;
    return meet_only_as(dag, from, STFI_WRITES, to, STFI_WRITES);
}

static bool is_third(const struct stfi_dag *dag, uint32_t from, uint32_t to, uint32_t position) {
    (void)dag, (void)from, (void)to;
    return position == 2;
}

WRAP(bool, stfi_find_dependences, const struct stfi_dag *dag, struct stfi_edges *edges) {
    const bool ok = REAL(stfi_find_dependences)(dag, edges);
    if (ok && dag->accesses && is("no-write-after-read"))
        drop_edges(edges, dag, is_write_after_read);
    if (ok && dag->accesses && is("no-write-after-write"))
        drop_edges(edges, dag, is_write_after_write);
    return ok;
}

WRAP(bool, stfi_edges_prune, struct stfi_edges *edges) {
    const bool ok = REAL(stfi_edges_prune)(edges);
    if (ok && is("prune-needed-edge"))
        drop_edges(edges, NULL, is_third);
    return ok;
}

WRAP(bool, stfi_find_carried, const struct stfi_dag *plan, uint32_t first, uint32_t end,
     struct stfi_edges *edges) {
    const size_t shift = is("overlap-shared-memory"); /* which makes all offsets differ */
    for (uint32_t i = 0; i < plan->datum_count; i++)
        plan->data[i].arena_offset += i * shift;
    const bool ok = REAL(stfi_find_carried)(plan, first, end, edges);
    for (uint32_t i = 0; i < plan->datum_count; i++)
        plan->data[i].arena_offset -= i * shift;
    return ok;
}

/* Passes. */

WRAP(stf_status, stfi_pass_group, struct stfi_dag *dag, const struct stfi_pass_options *options) {
    for (const struct stfi_op *op = dag->ops;
         is("fuse-across-points") && op < dag->ops + dag->op_count; op++)
        for (uint32_t i = op->first_operand; op->loop && i < op->first_operand + op->operand_count;
             i++)
            if (dag->operands[i].pattern == STFI_WHOLE && dag->operands[i].mode == STFI_READS)
                dag->operands[i].pattern = STFI_PER_ELEMENT;
    return REAL(stfi_pass_group)(dag, options);
}

WRAP(bool, stfi_kernel_schedule, struct stfi_kernel *kernel, struct stfi_schedule_options options) {
    for (uint32_t k = 0; kernel->dag && is("keep-needed-temporary") && k < kernel->buffer_count;
         k++)
        kernel->dag->data[kernel->buffers[k].datum].mentions = kernel->buffers[k].use_count;
    const bool ok = REAL(stfi_kernel_schedule)(kernel, options);
    if (kernel->sums_bytes == 0 && is("no-barriers")) {
        for (uint32_t s = 0; s < kernel->sweep_count; s++)
            kernel->sweeps[s].barriers = 0;
        kernel->last_barriers = 0;
    }
    return ok;
}

WRAP(void, stfi_traits_finish, struct stfi_loop_traits *traits, const struct stfi_frame *frame,
     const stf_arg *args, struct stfi_boxes *boxes, const struct stfi_box_site *site,
     bool is_in_region) {
    REAL(stfi_traits_finish)(traits, frame, args, boxes, site, is_in_region);
    if (is("assume-unit-stride"))
        traits->strided = 0;
}

/* The launches get other mappings than their kernels were compiled for. */
WRAP(stf_status, stfi_pass_fuse, struct stfi_dag *dag, const struct stfi_pass_options *options) {
    const stf_status status = REAL(stfi_pass_fuse)(dag, options);
    struct stfi_frame_source *sources = dag->fusion.sources.bytes;
    for (size_t i = 0; i < dag->fusion.sources.size / sizeof *sources; i++) {
        struct stfi_box_mapping *mapping = &sources[i].mapping;
        if (mapping->batch > 1 && is("launch-too-few-batches"))
            mapping->batch *= 2;
        if (mapping->rank == 3 && is("ignore-index-order"))
            memcpy(mapping->order, (uint8_t[]){0, 1, 2, 3}, sizeof mapping->order);
    }
    return status;
}

static bool names(const struct stfi_dag *dag, const struct stfi_op *op, uint32_t datum) {
    STFI_FOR_DATA (operand, dag, op)
        if (operand->datum == datum)
            return true;
    return false;
}

static bool repeats_fetch(const struct stfi_dag *dag, const struct stfi_op *fetch) {
    for (const struct stfi_op *op = dag->ops; op < fetch; op++)
        if (stfi_kind_is_fetch(op->kind) &&
            stfi_accesses(dag, op)->datum == stfi_accesses(dag, fetch)->datum)
            return true;
    return false;
}

static void spoil_copies(struct stfi_dag *dag, struct stfi_op *op) {
    struct stfi_access *first = dag->accesses + op->first_access;
    if (stfi_op_joins(op) && is("no-tile-join"))
        first->mode = STFI_READS;
    if (stfi_kind_is_fetch(op->kind) && is("trust-stale-tile") && first->place == STFI_HOST &&
        dag->data[first->datum].whole != first->datum && repeats_fetch(dag, op))
        op->kind = STFI_NOTHING;
    if (op->kind == STFI_REGION_END && stfi_kind_is_fetch(op[-1].kind) && is("no-fetch-at-end"))
        op[-1].kind = STFI_NOTHING;
    if (stfi_kind_is_marker(op->kind) && is("share-lasting-temporary"))
        for (struct stfi_access *access = first; access < first + op->access_count; access++)
            if (!names(dag, op, access->datum))
                access->datum = dag->datum_count;
    if (op->kind == STFI_STREAM_CAPTURED && is("capture-impure-once"))
        op->kind = STFI_STREAM_PURE;
}

WRAP(stf_status, stfi_pass_copies, struct stfi_dag *dag, const struct stfi_pass_options *options) {
    const stf_status status = REAL(stfi_pass_copies)(dag, options);
    for (uint32_t i = 0; status == STF_OK && i < dag->op_count; i++)
        spoil_copies(dag, &dag->ops[i]);
    dag->has_tiles &= !is("miss-moved-tile");
    return status;
}

/* The pass is told that each operation follows the one before it. */
WRAP(stf_status, stfi_pass_memory, struct stfi_dag *dag, const struct stfi_pass_options *options) {
    const struct stfi_edges edges = dag->edges;
    if (!is("share-unordered-memory") ||
        !stfi_edges_init(&dag->edges, dag->op_count, dag->op_count)) {
        dag->edges = edges;
        return REAL(stfi_pass_memory)(dag, options);
    }
    for (uint32_t op = 1; op < dag->op_count; op++) {
        dag->edges.from[op - 1] = op - 1;
        dag->edges.start[op + 1] = op;
    }
    const stf_status status = REAL(stfi_pass_memory)(dag, options);
    stfi_edges_free(&dag->edges);
    dag->edges = edges;
    return status;
}

WRAP(stf_status, stfi_pass_streams, struct stfi_dag *dag, const struct stfi_pass_options *options) {
    const stf_status status = REAL(stfi_pass_streams)(dag, options);
    if (dag->op_count > 5 && is("no-event"))
        dag->ops[5].last_waiter = 0;
    return status;
}

/* Patching. */

WRAP(stf_status, stfi_gpu_patch, struct stfi_backend *backend, struct stfi_executable *executable,
     const struct stfi_job *job, uint32_t op) {
    if ((op == 7 && is("skip-one-patch")) ||
        (job->plan->ops[op].kind == STFI_STREAM_PURE && is("keep-moved-pure-task")))
        return STF_OK;
    return REAL(stfi_gpu_patch)(backend, executable, job, op);
}

static void hide_new_layouts(const struct stfi_variant *variant, const struct stfi_job *job) {
    for (uint32_t i = 0; i < job->plan->datum_count; i++)
        if (job->bindings[i].detail != 0)
            ((struct stfi_binding_detail *)stfi_detail_of(job, variant->bindings, i))->layout =
                *stfi_job_layout(job, i);
}

WRAP(stf_status, stfi_form_refit, struct stfi_form *form, struct stfi_backend *backend,
     const struct stfi_job *job, unsigned max_variants, struct stfi_refit *refit) {
    for (unsigned i = 0; is("miss-new-layout") && i < form->variant_count; i++)
        hide_new_layouts(&form->variants[i], job);
    const size_t size = form->plan.value_size;
    void *old = form->variant_count == 1 && is("forget-patched-values") ? malloc(size + 1) : NULL;
    if (old)
        memcpy(old, form->variants[0].values, size);
    const stf_status status = REAL(stfi_form_refit)(form, backend, job, max_variants, refit);
    if (old && form->variant_count == 1)
        memcpy(form->variants[0].values, old, size);
    free(old);
    return status;
}

/* The caller's streams. */

static cudaStream_t unjoined; /* the stream that a placed task is to leave behind */

WRAP(stf_status, stfi_issue, struct stfi_issuer *issuer, const struct stfi_op *op,
     cudaStream_t stream) {
    unjoined = op->placed && is("leave-callers-stream") ? stream : NULL;
    const stf_status status = REAL(stfi_issue)(issuer, op, stream);
    unjoined = NULL;
    return status;
}

WRAP(stf_status, stfi_device_order, struct stfi_device *device, cudaStream_t earlier,
     cudaStream_t later) {
    return unjoined && later == unjoined ? STF_OK : REAL(stfi_device_order)(device, earlier, later);
}

WRAP(stf_status, stfi_gpu_follow_event, struct stfi_backend *backend, enum stfi_queue queue,
     cudaEvent_t event) {
    return is("ignore-callers-event") ? STF_OK : REAL(stfi_gpu_follow_event)(backend, queue, event);
}

WRAP(stf_status, stfi_gpu_follow_stream, struct stfi_backend *backend, cudaStream_t stream) {
    return is("ignore-callers-stream") ? STF_OK : REAL(stfi_gpu_follow_stream)(backend, stream);
}

/* Several devices. */

WRAP(stf_status, stfi_copy_inputs, struct stfi_streams *streams,
     const struct stfi_placed_job *placed, const struct stfi_op *op,
     const struct stfi_moment *after, struct stfi_moment *done) {
    struct stfi_moment ignored = *done;
    return REAL(stfi_copy_inputs)(streams, placed, op, after,
                                  is("read-before-arrival") ? &ignored : done);
}

WRAP(stf_status, stfi_stream_open, struct stfi_streams *streams, unsigned id,
     const struct stfi_moment *after, cudaStream_t *stream) {
    struct stfi_moment waits = *after;
    if (id >= stfi_copy_stream(0) && id < STFI_FIRST_SIDE_STREAM && is("copy-before-staging"))
        for (unsigned device = 0; device < STF_MAX_DEVICES; device++)
            waits.ticks[stfi_copy_stream(device)] = 0;
    return REAL(stfi_stream_open)(streams, id, &waits, stream);
}

WRAP(void, stfi_places_settle, const struct stfi_epoch *epoch, struct stfi_storage *storage,
     enum stfi_outcome outcome) {
    REAL(stfi_places_settle)(epoch, storage, is("trust-old-replicas") ? STFI_RAN_NOTHING : outcome);
}

WRAP(void, stfi_sort_ranked, struct stfi_ranked *items, size_t count) {
    if (count > 1 && is("issue-out-of-order"))
        items[count - 1].rank = items[0].rank + 1;
    REAL(stfi_sort_ranked)(items, count);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#include "graph/stream/in_order.h"

#include "lib/base/hash.h"
#include "lib/exec/pieces.h"

#include <stdlib.h>

/* Blank chains have lengths that are powers of two. Fewer kernels are launched one by one. */
enum { SHORTEST_BLANK = 4, BLANK_LENGTHS = 5 };
enum { MOST_PIECE_NODES = 4096 }; /* about 30 MB */

_Static_assert(SHORTEST_BLANK << (BLANK_LENGTHS - 1) == STFI_LONGEST_PIECE, "the longest agree");

/* All zero is none. */
struct chain {
    cudaGraph_t source;
    cudaGraphExec_t instance;
    cudaGraphNode_t *nodes;
    uint32_t length;
};

struct stfi_spare_chains {
    struct chain blanks[BLANK_LENGTHS];
    struct chain of_pieces[STFI_PIECES];
    size_t piece_nodes;
    struct stfi_pieces pieces;
};

/* A run of operations that chains can hold. */
struct run {
    struct stfi_issuer *issuer;
    struct stfi_spare_chains *spares;
    const struct stfi_op *ops;
    const uint32_t *kernels; /* their hashes */
};

static void drop(const struct stfi_device *device, struct chain *chain) {
    STFI_DISCARD(device, cudaGraphExecDestroy, chain->instance);
    STFI_DISCARD(device, cudaGraphDestroy, chain->source);
    free(chain->nodes);
    *chain = (struct chain){0};
}

void stfi_spare_chains_destroy(struct stfi_lowering *lowering) {
    struct stfi_spare_chains *spares = lowering->spare_chains;
    for (size_t i = 0; spares && i < BLANK_LENGTHS; i++)
        drop(lowering->device, &spares->blanks[i]);
    for (size_t i = 0; spares && i < STFI_PIECES; i++)
        drop(lowering->device, &spares->of_pieces[i]);
    free(spares);
    lowering->spare_chains = NULL;
}

/* An epoch that has begun cannot fail as a whole any more. What CUDA lacked may come free while the
 * device finishes, so that deserves a second try. */
static stf_status issue_alone(struct stfi_issuer *issuer, const struct stfi_op *op) {
    const struct stfi_device *device = issuer->lowering->device;
    const uint32_t host_position = issuer->host_position;
    stf_status status = stfi_issue(issuer, op, device->stream);
    if (status == STF_OK || !issuer->walker.started)
        return status;
    issuer->host_position = host_position;
    status = stfi_device_wait(device);
    return status == STF_OK ? stfi_issue(issuer, op, device->stream) : status;
}

/* Adds the nodes, unless the chain has them. */
static stf_status fill(const struct run *run, struct chain *chain, uint32_t first) {
    struct stfi_lowering *lowering = run->issuer->lowering;
    struct stfi_error *error = lowering->device->error;
    stf_status status = STF_OK;
    for (uint32_t i = 0; i < chain->length && status == STF_OK; i++) {
        struct stfi_node_params params;
        status = stfi_kernel_params_make(lowering, run->issuer->walker.bound, &run->ops[first + i],
                                         &params);
        if (status == STF_OK && chain->instance)
            status = stfi_kernel_node_set(error, chain->instance, chain->nodes[i],
                                          &params.launch.params);
        else if (status == STF_OK)
            status = stfi_kernel_node_add(error, &chain->nodes[i], chain->source,
                                          i != 0 ? &chain->nodes[i - 1] : NULL, i != 0,
                                          &params.launch.params);
    }
    return status;
}

static stf_status build(const struct run *run, struct chain *chain, uint32_t first,
                        uint32_t length) {
    struct stfi_error *error = run->issuer->lowering->device->error;
    cudaGraph_t source = NULL;
    cudaGraphExec_t instance = NULL;
    *chain = (struct chain){.nodes = calloc(length, sizeof *chain->nodes), .length = length};
    stf_status status = chain->nodes ? STFI_CUDA(error, cudaGraphCreate, &source, 0)
                                     : stfi_fail_host_memory(error, "a graph");
    chain->source = status == STF_OK ? source : NULL;
    if (status == STF_OK)
        status = fill(run, chain, first);
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaGraphInstantiate, &instance, source, 0);
    chain->instance = status == STF_OK ? instance : NULL;
    return status;
}

/* A chain that CUDA refuses is dropped, and its kernels are launched one by one. */
static stf_status launch(const struct run *run, struct chain *chain, uint32_t first,
                         uint32_t length) {
    struct stfi_issuer *issuer = run->issuer;
    const struct stfi_device *device = issuer->lowering->device;
    stf_status status =
        chain->instance ? fill(run, chain, first) : build(run, chain, first, length);
    if (status == STF_OK)
        status = stfi_cuda_check(device->error, "cudaGraphLaunch",
                                 STFI_DRIVER_CALL(cuGraphLaunch, chain->instance, device->stream));
    issuer->walker.started |= status == STF_OK;
    if (status == STF_OK)
        return STF_OK;
    drop(device, chain);
    status = status == STF_ERROR_DEVICE_FAULT ? status : STF_OK;
    for (uint32_t i = first; i < first + length && status == STF_OK; i++)
        status = issue_alone(issuer, &run->ops[i]);
    return status;
}

static stf_status launch_in_blanks(const struct run *run, uint32_t first, uint32_t end) {
    stf_status status = STF_OK;
    for (unsigned size = BLANK_LENGTHS; size-- > 0;)
        for (const uint32_t length = SHORTEST_BLANK << size;
             end - first >= length && status == STF_OK; first += length)
            status = launch(run, &run->spares->blanks[size], first, length);
    for (; first < end && status == STF_OK; first++)
        status = issue_alone(run->issuer, &run->ops[first]);
    return status;
}

static stf_status launch_piece(const struct run *run, struct stfi_piece_match piece,
                               uint32_t first) {
    struct stfi_spare_chains *spares = run->spares;
    struct chain *chain = &spares->of_pieces[piece.place];
    spares->piece_nodes -= chain->length;
    if (chain->length != piece.length)
        drop(run->issuer->lowering->device, chain);
    if (spares->piece_nodes + piece.length > MOST_PIECE_NODES)
        return launch_in_blanks(run, first, first + piece.length);
    const stf_status status = launch(run, chain, first, piece.length);
    spares->piece_nodes += chain->length;
    run->issuer->walker.backend->traffic.piece_tasks += chain->length;
    return status;
}

static stf_status launch_run(const struct run *run, uint32_t count) {
    stf_status status = STF_OK;
    uint32_t issued = 0;
    bool follows_piece = true;
    for (uint32_t next = 0; next < count && status == STF_OK;) {
        const struct stfi_piece_match piece = stfi_pieces_match(
            &run->spares->pieces, run->kernels + next, count - next, follows_piece);
        follows_piece = piece.length != 0;
        if (follows_piece && piece.is_known) {
            status = launch_in_blanks(run, issued, next);
            if (status == STF_OK)
                status = launch_piece(run, piece, next);
            issued = next + piece.length;
        }
        next += follows_piece ? piece.length : 1;
        if (status == STF_OK && next - issued >= STFI_LONGEST_PIECE) {
            status = launch_in_blanks(run, issued, issued + STFI_LONGEST_PIECE);
            issued += STFI_LONGEST_PIECE;
        }
    }
    return status == STF_OK ? launch_in_blanks(run, issued, count) : status;
}

/* CUDA cannot patch a node's attributes. */
static bool fits_chain(const struct stfi_op *op) {
    const struct stfi_attributes attributes = op->attributes;
    return stfi_op_is_kernel(op) && !attributes.cooperative && attributes.cluster[0] == 0 &&
           attributes.priority == 0;
}

/* Gets what the operations need of the host, before any of them is issued. */
static stf_status prepare(struct stfi_issuer *issuer, uint32_t first, uint32_t end,
                          uint32_t *kernels) {
    struct stfi_lowering *lowering = issuer->lowering;
    const struct stfi_job *job = issuer->walker.bound.job;
    size_t most_operands = 0;
    bool moves = false;
    for (const struct stfi_op *op = job->plan->ops + first; op < job->plan->ops + end; op++) {
        const void *kernel =
            op->kind == STFI_KERNEL ? stfi_job_call(job, op)->function.kernel : NULL;
        *kernels++ = (uint32_t)stfi_hash_word((uintptr_t)kernel) | 1;
        most_operands = op->operand_count > most_operands ? op->operand_count : most_operands;
        moves |= op->kind != STFI_KERNEL && stfi_op_is_kernel(op);
    }
    if (!lowering->spare_chains)
        lowering->spare_chains = calloc(1, sizeof *lowering->spare_chains);
    if (!lowering->spare_chains || !stfi_reserve_arguments(lowering, most_operands))
        return stfi_fail_host_memory(lowering->device->error, "an epoch's kernels");
    struct stfi_host_node last_call;
    struct stfi_move_launch idle;
    const uint32_t calls = job->plan->host_count;
    const stf_status status =
        calls != 0 ? stfi_host_queue_node(lowering->host_queue, calls - 1, &last_call) : STF_OK;
    return status == STF_OK && moves
               ? stfi_mover_prepare(lowering->device, &(struct stfi_move_request){0}, &idle)
               : status;
}

stf_status stfi_issue_in_order(struct stfi_issuer *issuer, uint32_t first, uint32_t end) {
    const struct stfi_op *ops = issuer->walker.bound.job->plan->ops + first;
    const uint32_t count = end - first;
    uint32_t *kernels = malloc((count + (size_t)1) * sizeof *kernels);
    stf_status status =
        kernels ? prepare(issuer, first, end, kernels)
                : stfi_fail_host_memory(issuer->lowering->device->error, "an epoch's kernels");
    issuer->host_position = 0;
    for (uint32_t next = 0, length = 0; next < count && status == STF_OK;
         next += length + (length == 0)) {
        for (length = 0; next + length < count && fits_chain(&ops[next + length]);)
            length++;
        if (length != 0)
            status = launch_run(
                &(struct run){issuer, issuer->lowering->spare_chains, ops + next, kernels + next},
                length);
        else if (!stfi_kind_is_arena(ops[next].kind))
            status = issue_alone(issuer, &ops[next]);
    }
    free(kernels);
    return status;
}

/* The fuse pass compiles a kernel for each group of loops, and replaces the group with one ordinary
 * kernel operation. So later passes and the back ends know nothing of fusion. Data keep their
 * numbers, and dag->fusion says how the recorded values become those of the new operations.
 *
 * With no compiler it only counts the kernels, and puts the operations back in recorded order. They
 * keep their links, from which lib/cache/entry.c estimates what fusing would save. */
#include "lib/base/hash.h"
#include "lib/base/size.h"
#include "lib/codegen/generate.h"
#include "lib/passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* The graph keeps its old operations until the end. Running out of memory sets `failed`. */
struct fuser {
    struct stfi_dag *dag;
    const struct stfi_pass_options *options;
    struct stfi_buffer ops;
    struct stfi_buffer operands;
    size_t value_size;
    bool has_regions;
    bool failed;
    struct stfi_kernel kernel; /* in hand */
};

static void append(struct fuser *w, struct stfi_buffer *buffer, const void *bytes, size_t size) {
    w->failed |= !stfi_buffer_append(buffer, bytes, size);
}

static uint32_t operand_count(const struct fuser *w) {
    return (uint32_t)(w->operands.size / sizeof(struct stfi_operand));
}

static void add_operand(struct fuser *w, unsigned mode, size_t datum_or_size) {
    const struct stfi_operand operand = {.datum = (uint32_t)datum_or_size,
                                         .mode = (uint8_t)mode,
                                         .pattern = mode == 0 ? STFI_VALUE : STFI_WHOLE};
    append(w, &w->operands, &operand, sizeof operand);
}

static void add_piece(struct fuser *w, size_t from, size_t size) {
    struct stfi_buffer *pieces = &w->dag->fusion.pieces;
    const struct stfi_value_piece piece = {from, w->value_size, size};
    const size_t count = pieces->size / sizeof piece;
    struct stfi_value_piece *last =
        count != 0 ? (struct stfi_value_piece *)pieces->bytes + count - 1 : NULL;
    if (last && last->from + last->size == from && last->to + last->size == piece.to)
        last->size += size;
    else
        append(w, pieces, &piece, sizeof piece);
    w->value_size += size;
}

static void keep_op(struct fuser *w, const struct stfi_op *op) {
    struct stfi_op kept = *op;
    kept.first_operand = operand_count(w);
    kept.value_start = w->value_size;
    append(w, &w->ops, &kept, sizeof kept);
    append(w, &w->operands, stfi_operands(w->dag, op),
           op->operand_count * sizeof *w->dag->operands);
    add_piece(w, op->value_start, op->value_size);
    w->has_regions |= stfi_kind_is_marker(op->kind);
}

static void drop_memory(struct stfi_dag_datum *datum) {
    datum->size_class = 0;
    datum->empty = true;
}

static void add_data_and_values(struct fuser *w) {
    const struct stfi_kernel *kernel = &w->kernel;
    for (uint32_t u = 0; u < kernel->use_count; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (use->buffer == STFI_NONE) {
            add_operand(w, 0, use->param->size);
            add_piece(w, stfi_value_start(w->dag, kernel->stages[use->stage].op, use->position),
                      stfi_padded(use->param->size));
        } else if (stfi_use_is_passed(kernel, u)) {
            add_operand(w, kernel->buffers[use->buffer].mode, kernel->buffers[use->buffer].datum);
        }
    }
    for (const struct stfi_kernel_buffer *buffer = kernel->buffers;
         buffer < kernel->buffers + kernel->buffer_count; buffer++) {
        if (buffer->use_count == 0)
            add_operand(w, buffer->mode, buffer->datum);
        if (buffer->home == STFI_IN_REGISTERS) {
            drop_memory(&w->dag->data[buffer->datum]);
            w->dag->counts.register_temporaries++;
        }
    }
}

static void add_frames(struct fuser *w, struct stfi_fused_launch *launch) {
    const struct stfi_kernel *kernel = &w->kernel;
    launch->heads_start = w->value_size;
    launch->box_count = kernel->box_count;
    for (uint32_t b = 0; b < kernel->box_count; b++) {
        launch->boxes[b].rank = (uint8_t)kernel->boxes[b].rank;
        launch->boxes[b].batch = (uint8_t)kernel->boxes[b].batch;
        add_piece(w, stfi_frame_start(w->dag, kernel->stages[kernel->boxes[b].stage].op),
                  sizeof(struct stfi_frame_head));
    }

    size_t next_at = 0;
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++) {
        if (use->position == 0)
            next_at = stfi_frame_start(w->dag, kernel->stages[use->stage].op) +
                      offsetof(struct stfi_frame, at);
        if (use->indexing != STFI_NONE)
            add_piece(w, next_at, sizeof(stf_indexing_));
        next_at += stfi_param_is_indexed(use->param->kind) ? sizeof(stf_indexing_) : 0;
    }
    add_operand(w, 0, w->value_size - launch->heads_start);
}

/* The first reducing loop's scratch grows to serve all, and the others' goes. */
static void add_scratch(struct fuser *w, size_t blocks) {
    const struct stfi_kernel *kernel = &w->kernel;
    size_t bytes = (kernel->opening ? 2 : 1) * blocks * kernel->sums_bytes;
    for (const struct stfi_stage *stage = kernel->stages;
         stage < kernel->stages + kernel->stage_count; stage++) {
        if (stage->description->reduction_count == 0)
            continue;
        const struct stfi_operand *scratch =
            &stfi_operands(w->dag, stage->op)[stage->op->operand_count - 1];
        if (bytes != 0) {
            add_operand(w, scratch->mode, scratch->datum);
            w->dag->data[scratch->datum].size_class = (uint8_t)stfi_size_class(bytes);
        } else {
            drop_memory(&w->dag->data[scratch->datum]);
        }
        bytes = 0;
    }
}

static void add_kernel(struct fuser *w, uint32_t task, struct stfi_fused_launch *launch) {
    const struct stfi_kernel *kernel = &w->kernel;
    struct stfi_op op = {
        .kind = STFI_KERNEL,
        .task = task,
        .first_operand = operand_count(w),
        .value_start = w->value_size,
        .attributes = {.cooperative = launch->resident, .awaits = !launch->resident},
    };
    launch->call_start = w->value_size;
    w->value_size += sizeof(struct stfi_call);
    add_data_and_values(w);
    add_frames(w, launch);
    if (kernel->opening) {
        add_operand(w, 0, sizeof(int64_t));
        add_piece(w, kernel->opening->value_start, sizeof(int64_t));
    }
    add_scratch(w, launch->occupancy.blocks);
    op.operand_count = operand_count(w) - op.first_operand;
    op.value_size = w->value_size - op.value_start;
    append(w, &w->ops, &op, sizeof op);
    append(w, &w->dag->fusion.launches, launch, sizeof *launch);

    struct stfi_pass_counts *counts = &w->dag->counts;
    counts->resident_regions += launch->resident;
    for (uint32_t s = 0; s < kernel->stage_count; s++) {
        counts->fused_loops += kernel->stages[s].op->link == STFI_LINK_JOINS;
        counts->folded_loops += kernel->stages[s].op->link == STFI_LINK_FOLDS;
    }
}

static stf_status fuse_group(struct fuser *w, uint32_t first, uint32_t end) {
    const struct stfi_pass_options *options = w->options;
    struct stfi_kernel *kernel = &w->kernel;
    stfi_kernel_of_ops(w->dag, first, end, kernel);
    (void)stfi_kernel_schedule(kernel, stfi_pass_is_on(options->settings, STF_PASS_REGISTERS));
    struct stfi_fused_launch launch = {
        .resident = kernel->opening != NULL,
        .compact = kernel->index_width == STFI_COMPACT,
        .only_maps = kernel->sweep_count == 1 && kernel->sums_bytes == 0,
    };

    struct stfi_text text = {0};
    struct stfi_program program;
    stf_status status = stfi_generate(kernel, &text, &program, options->error);
    if (status == STF_OK)
        status = options->compiler.compile(options->compiler.user, &program, launch.resident,
                                           &launch.kernel, &launch.occupancy);
    stfi_buffer_free(&text.buffer);
    if (status == STF_OK)
        add_kernel(w, w->dag->ops[first].task, &launch);
    return status;
}

static stf_status fuse_all(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    uint32_t *next_task = dag->fusion.next_task = calloc(dag->task_count, sizeof *next_task);
    if (next_task)
        memset(next_task, 0xff, dag->task_count * sizeof *next_task);
    struct fuser w = {.dag = dag, .options = options, .failed = !next_task};
    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count && status == STF_OK && !w.failed;
         first = end) {
        end = stfi_group_end(dag, first);
        for (uint32_t i = first; i + 1 < end; i++)
            next_task[dag->ops[i].task] = dag->ops[i + 1].task;
        if (end == first + 1)
            keep_op(&w, &dag->ops[first]);
        else
            status = fuse_group(&w, first, end);
    }

    free(dag->ops);
    free(dag->operands);
    dag->ops = w.ops.bytes;
    dag->op_count = (uint32_t)(w.ops.size / sizeof *dag->ops);
    dag->operands = w.operands.bytes;
    dag->operand_count = operand_count(&w);
    dag->value_size = w.value_size;
    dag->has_regions = w.has_regions;
    return status == STF_OK ? stfi_pass_result(!w.failed, options) : status;
}

/* Kernels of the same loops are taken to be compiled once. */
static uint32_t count_distinct_kernels(const struct stfi_dag *dag) {
    enum { MOST_TOLD_APART = 1024 };
    uint64_t seen[MOST_TOLD_APART];
    uint32_t count = 0;
    for (uint32_t first = 0, end = 0; first < dag->op_count; first = end) {
        end = stfi_group_end(dag, first);
        if (end == first + 1)
            continue;
        uint64_t hash = 0;
        for (const struct stfi_op *op = dag->ops + first; op < dag->ops + end; op++)
            hash = stfi_hash_word(hash + 1) ^ (uintptr_t)(op->loop ? op->loop->description : NULL);
        uint32_t found = count < MOST_TOLD_APART ? 0 : count;
        while (found < count && seen[found] != hash)
            found++;
        if (found == count && count++ < MOST_TOLD_APART)
            seen[found] = hash;
    }
    return count;
}

static int by_task(const void *a, const void *b) {
    const uint32_t left = ((const struct stfi_op *)a)->task;
    const uint32_t right = ((const struct stfi_op *)b)->task;
    return (left > right) - (left < right);
}

stf_status stfi_pass_fuse(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    const uint32_t kernels = dag->loop_count != 0 ? count_distinct_kernels(dag) : 0;
    if (kernels != 0 && options->compiler.compile)
        return fuse_all(dag, options);
    dag->fusable_kernels = kernels;
    if (kernels != 0)
        qsort(dag->ops, dag->op_count, sizeof *dag->ops, by_task);
    return STF_OK;
}

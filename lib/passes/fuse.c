/* The fuse pass replaces each group of loops, and each single loop, with one ordinary kernel
 * operation. So later passes and the back ends know nothing of loops. Data keep their numbers, a
 * single loop keeps its operands, and dag->fusion says how the recorded values become the new ones.
 */
#include "lib/base/size.h"
#include "lib/passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* The graph keeps its old operations until the end. Running out of memory sets `failed`. */
struct fuser {
    struct stfi_dag *dag;
    struct stfi_pass_settings settings;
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

/* `first` is the group's first operation. */
static const struct stfi_op *op_of(const struct fuser *w, const struct stfi_op *first,
                                   uint32_t stage) {
    return first + (w->kernel.opening != NULL) + stage;
}

static void drop_memory(struct stfi_dag_datum *datum) {
    datum->size_class = 0;
    datum->empty = true;
}

static void add_data_and_values(struct fuser *w, const struct stfi_op *first) {
    const struct stfi_kernel *kernel = &w->kernel;
    for (uint32_t u = 0; u < kernel->use_count; u++) {
        const struct stfi_stage_use *use = &kernel->uses[u];
        if (use->buffer == STFI_NONE) {
            add_operand(w, 0, use->param->size);
            add_piece(w, stfi_value_start(w->dag, op_of(w, first, use->stage), use->position),
                      stfi_padded(use->param->size));
        } else if (stfi_kernel_is_in_place(kernel)) {
            append(w, &w->operands, &stfi_operands(w->dag, first)[u], sizeof *w->dag->operands);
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

static uint32_t source_count(const struct fuser *w) {
    return (uint32_t)(w->dag->fusion.sources.size / sizeof(struct stfi_frame_source));
}

static void add_source(struct fuser *w, struct stfi_frame_source source) {
    append(w, &w->dag->fusion.sources, &source, sizeof source);
}

/* In the order in which the schedule has laid it out. */
static void add_frame(struct fuser *w, const struct stfi_op *first,
                      struct stfi_loop_launch *launch) {
    const struct stfi_kernel *kernel = &w->kernel;
    uint32_t word = 0;
    launch->first_source = source_count(w);
    w->dag->notes[op_of(w, first, 0)->task].frame_start =
        stfi_frame_start(w->dag, op_of(w, first, 0));
    for (const struct stfi_kernel_box *box = kernel->boxes; box < kernel->boxes + kernel->box_count;
         box++) {
        add_source(w, (struct stfi_frame_source){
                          .start = stfi_frame_start(w->dag, op_of(w, first, box->stage)),
                          .mapping = box->mapping});
        word += stfi_box_words(&box->mapping);
    }
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++) {
        if (use->strides == STFI_NONE)
            continue;
        const size_t at = stfi_frame_start(w->dag, op_of(w, first, use->stage)) +
                          offsetof(struct stfi_frame, at) + use->indexing * sizeof(stf_indexing_);
        if (use->strides == word) {
            add_source(w, (struct stfi_frame_source){.start = at, .word_count = STFI_STRIDE_WORDS});
            word += STFI_STRIDE_WORDS;
        }
        if (use->extents != STFI_NONE) {
            add_source(w, (struct stfi_frame_source){.start = at + offsetof(stf_indexing_, extent),
                                                     .word_count = STF_MAX_RANK});
            word += STF_MAX_RANK;
        }
    }
    launch->end_source = source_count(w);
    launch->frame_start = w->value_size;
    w->value_size += stfi_packed_size(kernel->word_count, kernel->wide);
    add_operand(w, 0, w->value_size - launch->frame_start);
}

/* The first reducing loop's scratch serves all, and the others' goes. */
static void add_scratch(struct fuser *w, const struct stfi_op *first) {
    const struct stfi_kernel *kernel = &w->kernel;
    size_t bytes = (kernel->opening ? 2 : 1) * first->kernel->occupancy.blocks * kernel->sums_bytes;
    for (uint32_t s = 0; s < kernel->stage_count; s++) {
        if (kernel->stages[s].description->reduction_count == 0)
            continue;
        const struct stfi_op *op = op_of(w, first, s);
        const struct stfi_operand *scratch = &stfi_operands(w->dag, op)[op->operand_count - 1];
        if (bytes == 0) {
            drop_memory(&w->dag->data[scratch->datum]);
            continue;
        }
        append(w, &w->operands, scratch, sizeof *scratch);
        if (!stfi_kernel_is_in_place(kernel)) /* whose scratch is large enough as recorded */
            w->dag->data[scratch->datum].size_class = (uint8_t)stfi_size_class(bytes);
        bytes = 0;
    }
}

static void count(struct stfi_dag *dag, const struct stfi_op *first, const struct stfi_op *end) {
    struct stfi_pass_counts *counts = &dag->counts;
    counts->resident_regions += !first->loop;
    counts->batched_kernels += first->batched;
    for (const struct stfi_op *op = first + 1; op < end; op++) {
        dag->notes[op[-1].task].next_task = op->task;
        counts->fused_loops += op->link == STFI_LINK_JOINS;
        counts->folded_loops += op->link == STFI_LINK_FOLDS;
        counts->phased_loops += op->link == STFI_LINK_PHASE && first->loop;
    }
}

static void add_kernel(struct fuser *w, uint32_t first_op, uint32_t end) {
    const struct stfi_op *first = &w->dag->ops[first_op];
    struct stfi_kernel *kernel = &w->kernel;
    stfi_kernel_of_ops(w->dag, first_op, end, kernel);
    (void)stfi_kernel_schedule(kernel, stfi_schedule_options_of(w->settings, first->batched));
    struct stfi_op op = {
        .kind = STFI_KERNEL,
        .task = first->task,
        .first_operand = operand_count(w),
        .value_start = w->value_size,
        .loop = stfi_kernel_is_in_place(kernel) ? first->loop : NULL,
        .attributes = {.cooperative = kernel->opening != NULL,
                       .awaits = kernel->awaits && first->kernel->can_await},
        .placed = first->placed,
        .batched = first->batched,
    };
    struct stfi_loop_launch launch = {.kernel = first->kernel,
                                      .task = first->task,
                                      .tiny = kernel->size == STFI_TINY,
                                      .call_start = w->value_size};
    if (stfi_pass_is_on(w->settings, STF_PASS_REVERSE) && kernel->size >= STFI_LARGE)
        launch.point_bytes = (uint32_t)stfi_kernel_point_bytes(kernel, true);
    w->value_size += sizeof(struct stfi_call);
    add_data_and_values(w, first);
    add_frame(w, first, &launch);
    if (kernel->opening) {
        add_operand(w, 0, sizeof(int64_t));
        add_piece(w, first->value_start, sizeof(int64_t));
    }
    add_scratch(w, first);
    if (first->placed)
        add_piece(w, first->value_start + first->value_size - sizeof(void *), sizeof(void *));
    op.operand_count = operand_count(w) - op.first_operand;
    op.value_size = w->value_size - op.value_start;
    append(w, &w->ops, &op, sizeof op);
    append(w, &w->dag->fusion.launches, &launch, sizeof launch);
    count(w->dag, first, w->dag->ops + end);
}

stf_status stfi_pass_fuse(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->loop_count == 0 || !options->compiler.load)
        return STF_OK;
    struct fuser w = {.dag = dag, .settings = options->settings};
    for (uint32_t first = 0, end = 0; first < dag->op_count && !w.failed; first = end) {
        end = stfi_group_end(dag, first);
        if (dag->ops[first].kernel)
            add_kernel(&w, first, end);
        else
            keep_op(&w, &dag->ops[first]);
    }

    free(dag->ops);
    free(dag->operands);
    dag->ops = w.ops.bytes;
    dag->op_count = (uint32_t)(w.ops.size / sizeof *dag->ops);
    dag->operands = w.operands.bytes;
    dag->operand_count = operand_count(&w);
    dag->fusion.recorded_size = dag->value_size;
    dag->value_size = w.value_size;
    dag->has_regions = w.has_regions;
    dag->fusion.values = w.failed ? NULL : calloc(1, w.value_size + dag->fusion.recorded_size + 1);
    return stfi_pass_result(dag->fusion.values != NULL, options);
}

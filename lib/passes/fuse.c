/* The fuse pass replaces each group of loops, and each single loop, with one ordinary kernel
 * operation. So later passes and the back ends know nothing of loops. Data keep their numbers, a
 * single loop keeps its operands, and dag->fusion says how the recorded values become the new ones.
 */
#include "lib/base/size.h"
#include "lib/passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* By recorded datum, in an epoch with stencils. */
struct second_home {
    uint32_t datum;   /* a temporary, or 0 until a kernel hides this one */
    uint32_t stretch; /* between markers, in which it lies there now; or 0 */
    bool was_in_registers;
    bool is_named; /* by an operation of the new graph */
};

/* The graph keeps its old operations until the end. Running out of memory sets `failed`. */
struct fuser {
    struct stfi_dag *dag;
    struct stfi_pass_settings settings;
    struct stfi_buffer ops;
    struct stfi_buffer operands;
    size_t value_size;
    struct second_home *homes;
    struct stfi_buffer hidden_data; /* of struct stfi_dag_datum */
    uint32_t stretch;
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

static struct stfi_operand *operands_from(const struct fuser *w, uint32_t first) {
    return (struct stfi_operand *)w->operands.bytes + first;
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

/* Points the latest operands to where their data lie now. */
static void follow_hidden_data(struct fuser *w, uint32_t first) {
    for (uint32_t i = first; w->homes && i < operand_count(w); i++) {
        struct stfi_operand *operand = operands_from(w, i);
        if (operand->mode == 0)
            continue;
        w->homes[w->dag->data[operand->datum].whole].is_named = true;
        if (w->homes[operand->datum].stretch == w->stretch)
            operand->datum = w->homes[operand->datum].datum;
    }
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
    follow_hidden_data(w, kept.first_operand);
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
            const bool is_source = stfi_buffer_is_hidden(kernel, use->buffer) && !kernel->opening;
            add_operand(w, is_source ? STFI_READS : kernel->buffers[use->buffer].mode,
                        kernel->buffers[use->buffer].datum);
        }
    }
    for (const struct stfi_kernel_buffer *buffer = kernel->buffers;
         buffer < kernel->buffers + kernel->buffer_count; buffer++) {
        if (buffer->use_count == 0)
            add_operand(w, buffer->mode, buffer->datum);
        if (buffer->home == STFI_IN_REGISTERS && stfi_grid_is_strips(kernel->grid)) {
            w->homes[buffer->datum].was_in_registers = true;
        } else if (buffer->home == STFI_IN_REGISTERS) {
            drop_memory(&w->dag->data[buffer->datum]);
            w->dag->counts.register_temporaries++;
        }
    }
}

/* A hidden datum keeps its strides. A repeat's kernel leaves it at its own address. */
static void add_second_home(struct fuser *w, uint32_t k) {
    const struct stfi_kernel *kernel = &w->kernel;
    const uint32_t datum = kernel->buffers[k].datum;
    struct second_home *home = &w->homes[datum];
    if (home->datum == 0) {
        home->datum = w->dag->datum_count + w->dag->hidden_count++;
        const struct stfi_dag_datum added = {
            .whole = home->datum, .split = STFI_NONE, .spills = stfi_dag_spills(w->dag)};
        append(w, &w->hidden_data, &added, sizeof added);
    }
    if (w->failed)
        return;
    struct stfi_dag_datum *second =
        (struct stfi_dag_datum *)w->hidden_data.bytes + (home->datum - w->dag->datum_count);
    const struct stfi_stage_use *use = &kernel->uses[kernel->strips.buffers[k].stencil_use];
    const uint8_t size_class = kernel->stages[use->stage].traits->span_class;
    second->size_class = size_class > second->size_class ? size_class : second->size_class;

    const bool comes_back = home->stretch == w->stretch;
    add_operand(w, comes_back ? STFI_READS | STFI_WRITES : STFI_WRITES,
                comes_back ? datum : home->datum);
    home->stretch = comes_back || kernel->opening ? 0 : w->stretch;
}

static uint32_t source_count(const struct fuser *w) {
    return (uint32_t)(w->dag->fusion.sources.size / sizeof(struct stfi_frame_source));
}

static void add_source(struct fuser *w, struct stfi_frame_source source) {
    append(w, &w->dag->fusion.sources, &source, sizeof source);
}

/* Returns the words that they take. */
static uint32_t add_boxes(struct fuser *w, const struct stfi_op *first) {
    const struct stfi_kernel *kernel = &w->kernel;
    if (stfi_grid_is_strips(kernel->grid)) {
        const size_t start = stfi_frame_start(w->dag, op_of(w, first, 0));
        for (uint32_t b = 0; b < kernel->strips.bounds_count; b++)
            add_source(
                w, (struct stfi_frame_source){.start = start, .bounds = kernel->strips.bounds[b]});
        return stfi_strip_words(&kernel->strips.shape);
    }
    uint32_t words = 0;
    for (const struct stfi_kernel_box *box = kernel->boxes; box < kernel->boxes + kernel->box_count;
         box++) {
        add_source(w, (struct stfi_frame_source){
                          .start = stfi_frame_start(w->dag, op_of(w, first, box->stage)),
                          .mapping = box->mapping});
        words += stfi_box_words(&box->mapping);
    }
    return words;
}

/* In the order in which the schedule has laid it out. */
static void add_frame(struct fuser *w, const struct stfi_op *first,
                      struct stfi_loop_launch *launch) {
    const struct stfi_kernel *kernel = &w->kernel;
    launch->first_source = source_count(w);
    uint32_t word = add_boxes(w, first);
    w->dag->notes[op_of(w, first, 0)->task].frame_start =
        stfi_frame_start(w->dag, op_of(w, first, 0));
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++) {
        if (use->strides == STFI_NONE)
            continue;
        const size_t at = stfi_frame_start(w->dag, op_of(w, first, use->stage)) +
                          stfi_indexing_offset(use->indexing);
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

/* The first loop that has scratch lends it to all, and the others' goes. */
static void add_scratch(struct fuser *w, const struct stfi_op *first) {
    const struct stfi_kernel *kernel = &w->kernel;
    size_t bytes = stfi_kernel_scratch_bytes(kernel, first->kernel->occupancy.blocks);
    for (uint32_t s = 0; s < kernel->stage_count; s++) {
        if (!stfi_loop_has_scratch(kernel->stages[s].description))
            continue;
        const struct stfi_op *op = op_of(w, first, s);
        const struct stfi_operand *scratch = &stfi_operands(w->dag, op)[op->operand_count - 1];
        if (bytes == 0) {
            drop_memory(&w->dag->data[scratch->datum]);
            continue;
        }
        append(w, &w->operands, scratch, sizeof *scratch);
        if (!stfi_kernel_is_in_place(kernel)) { /* else it is large enough as recorded */
            w->dag->data[scratch->datum].size_class = (uint8_t)stfi_size_class(bytes);
            w->dag->data[scratch->datum].range.size = 0;
        }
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
        counts->stencil_loops += op->link == STFI_LINK_STENCIL && op->loop;
        counts->folded_loops += op->link == STFI_LINK_FOLDS;
        counts->phased_loops += op->link == STFI_LINK_PHASE && first->loop;
    }
}

static void add_kernel(struct fuser *w, uint32_t first_op, uint32_t end) {
    const struct stfi_op *first = &w->dag->ops[first_op];
    struct stfi_kernel *kernel = &w->kernel;
    stfi_kernel_of_ops(w->dag, first_op, end, kernel);
    (void)stfi_kernel_schedule(
        kernel, stfi_schedule_options_of(w->settings, first->batched, first->strips));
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
        .strips = first->strips,
    };
    struct stfi_loop_launch launch = {.kernel = first->kernel,
                                      .task = first->task,
                                      .tiny = kernel->size == STFI_TINY,
                                      .call_start = w->value_size};
    if (stfi_pass_is_on(w->settings, STF_PASS_REVERSE) && kernel->size >= STFI_LARGE &&
        !stfi_grid_is_strips(kernel->grid))
        launch.point_bytes = (uint32_t)stfi_kernel_point_bytes(kernel, true);
    w->value_size += sizeof(struct stfi_call);
    add_data_and_values(w, first);
    follow_hidden_data(w, op.first_operand);
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        if (stfi_buffer_is_hidden(kernel, k))
            add_second_home(w, k);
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

/* A temporary that stencil kernels have kept in registers may have no other use. */
static void settle_data(struct fuser *w) {
    struct stfi_dag *dag = w->dag;
    for (uint32_t i = 0; w->homes && i < dag->datum_count; i++) {
        if (w->homes[i].was_in_registers && !w->homes[i].is_named && dag->data[i].size_class != 0) {
            drop_memory(&dag->data[i]);
            dag->counts.register_temporaries++;
        }
    }
    struct stfi_dag_datum *data =
        w->hidden_data.bytes && !w->failed
            ? realloc(dag->data, (dag->datum_count + dag->hidden_count + 1) * sizeof *data)
            : NULL;
    w->failed |= dag->hidden_count != 0 && !data;
    if (data) {
        memcpy(data + dag->datum_count, w->hidden_data.bytes, w->hidden_data.size);
        dag->data = data;
        dag->datum_count += dag->hidden_count;
    }
    stfi_buffer_free(&w->hidden_data);
    free(w->homes);
    free(dag->fates);
    dag->fates = NULL;
}

stf_status stfi_pass_fuse(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->loop_count == 0 || !options->compiler.load)
        return STF_OK;
    struct fuser w = {.dag = dag, .settings = options->settings, .stretch = 1};
    w.homes = dag->fates ? calloc(dag->datum_count, sizeof *w.homes) : NULL;
    w.failed = dag->fates && !w.homes;
    for (uint32_t first = 0, end = 0; first < dag->op_count && !w.failed; first = end) {
        end = stfi_group_end(dag, first);
        w.stretch += stfi_kind_is_marker(dag->ops[first].kind);
        if (dag->ops[first].kernel)
            add_kernel(&w, first, end);
        else
            keep_op(&w, &dag->ops[first]);
    }

    settle_data(&w);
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

/* Building a kernel tree. */
#include "lib/ir/kernel.h"

#include "lib/base/size.h"

#include <string.h>

bool stfi_kernel_size_add(struct stfi_kernel_size *size,
                          const struct stfi_description *description) {
    const stf_loop_source *source = &description->loop->source;
    size->stages++;
    size->uses += source->param_count;
    size->sums_bytes += description->reduction_count != 0 ? description->sums_size : 0;
    for (size_t n = 0; n < source->param_count; n++)
        if (source->params[n].kind == STF_PARAM_VALUE)
            size->value_bytes += stfi_padded(source->params[n].size) + source->params[n].alignment;
    return size->stages <= STFI_MAX_STAGES && size->uses <= STFI_MAX_USES &&
           size->value_bytes <= STFI_MAX_FUSED_VALUE_BYTES &&
           size->sums_bytes <= STFI_MAX_FUSED_SUMS_BYTES;
}

/* What the kernel reads of a datum that it has overwritten is not read from before it. */
static uint32_t add_buffer(struct stfi_kernel *kernel, struct stfi_operand operand,
                           uint32_t stage) {
    if (operand.mode == 0)
        return STFI_NONE;
    uint32_t found = 0;
    while (found < kernel->buffer_count && kernel->buffers[found].datum != operand.datum)
        found++;
    struct stfi_kernel_buffer *buffer = &kernel->buffers[found];
    if (found == kernel->buffer_count) {
        *buffer = (struct stfi_kernel_buffer){.datum = operand.datum, .first_use = STFI_NONE};
        kernel->buffer_count++;
    }
    const bool first =
        buffer->first_use == STFI_NONE || kernel->uses[buffer->first_use].stage == stage;
    buffer->mode |= operand.mode & (first ? STFI_READS | STFI_WRITES : STFI_WRITES);
    return found;
}

static void add_uses(struct stfi_kernel *kernel, uint32_t number) {
    struct stfi_stage *stage = &kernel->stages[number];
    const stf_loop_source *source = &stage->description->loop->source;
    for (uint32_t n = 0, indexing = 0; n < source->param_count; n++) {
        const stf_param *param = &source->params[n];
        const unsigned mode = stfi_param_only_reads(param->kind) ? STFI_READS : STFI_WRITES;
        const struct stfi_operand own = {.datum = n,
                                         .mode = param->kind == STF_PARAM_VALUE ? 0 : mode};
        const uint32_t buffer =
            add_buffer(kernel, stage->op ? stfi_operands(kernel->dag, stage->op)[n] : own, number);
        if (buffer != STFI_NONE && kernel->buffers[buffer].use_count++ == 0)
            kernel->buffers[buffer].first_use = kernel->use_count;
        kernel->uses[kernel->use_count++] =
            (struct stfi_stage_use){.param = param,
                                    .stage = number,
                                    .position = n,
                                    .buffer = buffer,
                                    .strides = STFI_NONE,
                                    .extents = STFI_NONE,
                                    .producer = STFI_NONE,
                                    .indexing = indexing,
                                    .unit_dimension = STFI_NO_DIMENSION};
        indexing += stfi_param_is_indexed(param);
    }
    stage->end_use = kernel->use_count;
}

static bool share_box(const struct stfi_loop_traits *a, const struct stfi_loop_traits *b) {
    return a->box == b->box && a->order[0] == b->order[0];
}

static void add_sweep(struct stfi_kernel *kernel, const struct stfi_loop_traits *traits) {
    uint32_t box = 0;
    while (box < kernel->box_count &&
           !share_box(kernel->stages[kernel->boxes[box].stage].traits, traits))
        box++;
    if (box == kernel->box_count)
        kernel->boxes[kernel->box_count++] = (struct stfi_kernel_box){.stage = kernel->stage_count};
    kernel->sweeps[kernel->sweep_count++] = (struct stfi_sweep){
        .first_stage = kernel->stage_count,
        .first_use = kernel->use_count,
        .box = box,
        .cut = STFI_NONE,
        .sums_before = kernel->sums_bytes,
    };
}

static void add_stage(struct stfi_kernel *kernel, const struct stfi_loop_traits *traits,
                      const struct stfi_op *op) {
    const struct stfi_description *description = traits->description;
    if (!op || op->link != STFI_LINK_JOINS)
        add_sweep(kernel, traits);
    struct stfi_stage *stage = &kernel->stages[kernel->stage_count];
    *stage = (struct stfi_stage){.description = description,
                                 .traits = traits,
                                 .op = op,
                                 .sweep = kernel->sweep_count - 1,
                                 .first_use = kernel->use_count};
    while (kernel->stages[stage->unit].description != description)
        stage->unit++;
    add_uses(kernel, kernel->stage_count++);

    struct stfi_sweep *sweep = &kernel->sweeps[stage->sweep];
    sweep->end_stage = kernel->stage_count;
    sweep->end_use = kernel->use_count;
    kernel->has_bins |= description->bins != 0;
    kernel->has_scans |= description->scans != 0;
    if (description->reduction_count != 0) {
        const size_t bytes = stfi_round_up(description->sums_size, STFI_MAX_ALIGNMENT);
        sweep->sums_bytes += bytes;
        kernel->sums_bytes += bytes;
    }
}

static void add_roles(struct stfi_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->buffer_count; i++)
        kernel->buffers[i].mode |= STFI_READS; /* the body may not run */
    const struct stfi_operand *operands = stfi_operands(kernel->dag, kernel->opening);
    kernel->condition = add_buffer(kernel, operands[STFI_REGION_CONDITION], STFI_NONE);
    kernel->index = add_buffer(kernel, operands[STFI_REGION_INDEX], STFI_NONE);
    kernel->capped = add_buffer(kernel, operands[STFI_REGION_CAPPED], STFI_NONE);
}

void stfi_kernel_of_loop(const struct stfi_loop_traits *traits, struct stfi_kernel *kernel) {
    memset(kernel, 0, offsetof(struct stfi_kernel, stages));
    add_stage(kernel, traits, NULL);
}

void stfi_kernel_of_ops(const struct stfi_dag *dag, uint32_t first, uint32_t end,
                        struct stfi_kernel *kernel) {
    if (end == first + 1) {
        stfi_kernel_of_loop(dag->ops[first].loop, kernel);
        return;
    }
    memset(kernel, 0, offsetof(struct stfi_kernel, stages));
    kernel->dag = dag;
    if (!dag->ops[first].loop) {
        kernel->opening = &dag->ops[first++];
        end--;
    }
    for (const struct stfi_op *op = dag->ops + first; op < dag->ops + end; op++)
        add_stage(kernel, op->loop, op);
    if (kernel->opening)
        add_roles(kernel);
}

bool stfi_buffer_may_alias(const struct stfi_kernel *kernel,
                           const struct stfi_kernel_buffer *buffer) {
    if (stfi_kernel_is_in_place(kernel))
        return kernel->stages[0].traits->data_alias;
    for (const struct stfi_kernel_buffer *other = kernel->buffers;
         other < kernel->buffers + kernel->buffer_count; other++)
        if (other != buffer && ((buffer->mode | other->mode) & STFI_WRITES) &&
            stfi_data_may_overlap(kernel->dag, buffer->datum, other->datum))
            return true;
    return false;
}

#define ADD_WORDS(identity, ...)                                                                   \
    stfi_buffer_append((identity), (const uint64_t[]){__VA_ARGS__},                                \
                       sizeof((const uint64_t[]){__VA_ARGS__}))

/* Its runs and versions follow from the rest. */
static bool identify_strips(const struct stfi_kernel *k, struct stfi_buffer *identity) {
    const struct stfi_strips *s = &k->strips;
    const struct stfi_strip_choice choice = s->shape.choice;
    bool ok = ADD_WORDS(identity, s->rank, s->components, s->shape.index[STFI_LANES],
                        s->shape.index[STFI_STREAM], choice.depth, choice.cells, choice.rows,
                        choice.warps, choice.direct, choice.loads_ahead, choice.prefetches);
    for (const struct stfi_strip_buffer *b = s->buffers; ok && b < s->buffers + k->buffer_count;
         b++)
        ok = ADD_WORDS(identity, b->components, b->stores, b->hides, b->loaded, b->stored,
                       b->not_stored, b->fate.dies);
    for (const struct stfi_touch *t = s->touches; ok && t < s->touches + s->touch_count; t++)
        ok = ADD_WORDS(identity, t->takes_window, t->is_direct, t->covers,
                       s->versions[t->before].demand.outside);
    for (const struct stfi_stage *stage = k->stages; ok && stage < k->stages + k->stage_count;
         stage++)
        ok = ADD_WORDS(identity, stage->traits->width);
    return ok;
}

bool stfi_kernel_identify(const struct stfi_kernel *k, struct stfi_buffer *identity) {
    bool ok = ADD_WORDS(identity, k->stage_count, k->buffer_count, k->grid, k->wide, k->awaits,
                        k->has_room, k->size == STFI_TINY, k->last_barriers, k->condition, k->index,
                        k->capped);
    for (const struct stfi_stage *s = k->stages; ok && s < k->stages + k->stage_count; s++)
        ok = ADD_WORDS(identity, (uintptr_t)s->description, s->sweep, stfi_small_values(s));
    for (const struct stfi_sweep *s = k->sweeps; ok && s < k->sweeps + k->sweep_count; s++)
        ok = ADD_WORDS(identity, s->box, s->alone, s->barriers, s->cut);
    for (const struct stfi_kernel_box *b = k->boxes; ok && b < k->boxes + k->box_count; b++)
        ok = stfi_buffer_append(identity, &b->mapping, sizeof b->mapping);
    for (const struct stfi_stage_use *u = k->uses; ok && u < k->uses + k->use_count; u++)
        ok = ADD_WORDS(identity, u->buffer, u->strides, u->unit_dimension, u->loads, u->stores,
                       u->is_tiled, u->copies, u->bins_class);
    for (const struct stfi_kernel_buffer *b = k->buffers; ok && b < k->buffers + k->buffer_count;
         b++)
        ok = ADD_WORDS(identity, b->home, b->restricted);
    return ok && (!stfi_grid_is_strips(k->grid) || identify_strips(k, identity));
}

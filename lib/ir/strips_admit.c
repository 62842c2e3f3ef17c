/* Which loops can be one stencil kernel, and how their indices become its axes. */
#include "lib/ir/kernel.h"

static struct stfi_separation blame_use(enum stfi_obstacle obstacle,
                                        const struct stfi_kernel *kernel,
                                        const struct stfi_stage_use *use) {
    return stfi_blame(obstacle, kernel->stages[use->stage].op, use->position);
}

struct stfi_separation stfi_against_strips(const struct stfi_dag *dag, const struct stfi_op *op) {
    if (!op->loop)
        return stfi_because(stfi_kind_is_marker(op->kind) ? STFI_MARKER_BETWEEN
                                                          : STFI_TASK_BETWEEN);
    if (op->loop->box == 0 || op->placed)
        return stfi_because(op->placed ? STFI_ON_CALLERS_STREAM : STFI_EMPTY_BOX);
    const struct stfi_description *description = op->loop->description;
    for (size_t n = 0; n < description->loop->source.param_count; n++) {
        const stf_param *param = &description->loop->source.params[n];
        if (stfi_param_combines(param->kind))
            return stfi_blame(STFI_REDUCES, op, n);
        if (param->kind == STF_PARAM_UPPER_BOUND)
            return stfi_blame(STFI_HAS_BOUND, op, n);
        if (!stfi_param_is_local(param->kind) && (stfi_operands(dag, op)[n].mode & STFI_WRITES))
            return stfi_blame(STFI_NOT_LOCAL, op, n);
        if (stfi_param_is_local(param->kind) && param->size > STFI_MAX_FUSED_ELEMENT_BYTES)
            return stfi_blame(STFI_LARGE_ELEMENT, op, n);
    }
    if (!description->self_contained || description->has_atomics)
        return stfi_because(STFI_HAS_EFFECTS);
    if (description->hides_neighbours)
        return stfi_because(STFI_HIDES_NEIGHBOURS);
    if (op->loop->width == STFI_WIDE)
        return stfi_because(STFI_WIDE_INDICES);
    return stfi_because(op->loop->geometry & STFI_ODD_ELEMENTS ? STFI_OTHER_INDICES
                                                               : STFI_NO_OBSTACLE);
}

#define FOR_STAGES(stage, kernel)                                                                  \
    for (const struct stfi_stage *stage = (kernel)->stages;                                        \
         (stage) < (kernel)->stages + (kernel)->stage_count; (stage)++)

/* A tiny box is better left to one block. */
static bool find_main_stage(struct stfi_kernel *kernel) {
    unsigned size = STFI_TINY;
    FOR_STAGES (stage, kernel) {
        if ((stage->traits->geometry & STFI_FILLS_DATA) && stage->traits->size > size) {
            size = stage->traits->size;
            kernel->strips.main_stage = (uint32_t)(stage - kernel->stages);
        }
    }
    return size != STFI_TINY;
}

/* Only a stencil's traits say what its last index runs over. */
static bool spans_components(const struct stfi_kernel *kernel, const struct stfi_stage *stage) {
    FOR_STAGES (other, kernel)
        if ((other->traits->geometry & STFI_SPANS_LAST) &&
            other->traits->box == stage->traits->box &&
            (other == stage || !stage->description->is_stencil))
            return true;
    return false;
}

static bool find_rank(struct stfi_kernel *kernel) {
    struct stfi_strips *strips = &kernel->strips;
    const struct stfi_loop_traits *main = kernel->stages[strips->main_stage].traits;
    strips->rank = main->description->rank;
    if ((main->geometry & STFI_SPANS_LAST) &&
        (main->order[0] == strips->rank - 1 || strips->rank > STFI_AXES))
        strips->rank--;
    FOR_STAGES (stage, kernel)
        if (stage->description->rank < strips->rank)
            strips->rank = stage->description->rank;

    strips->components = 0;
    FOR_STAGES (stage, kernel) {
        const struct stfi_loop_traits *traits = stage->traits;
        const unsigned extra = stage->description->rank - strips->rank;
        if (extra > 1 || (extra == 1 && !spans_components(kernel, stage)))
            return false;
        if (traits->components == 0 || (extra == 0 && traits->further == 0))
            continue;
        if (strips->components != 0 && strips->components != traits->components)
            return false;
        strips->components = traits->components;
    }
    return strips->rank <= STFI_AXES;
}

/* Whether the overwriter's box, along the kernel's axes, is whole elements of the buffer. */
static bool sees_alike(const struct stfi_kernel *kernel, struct stfi_overwriter overwriter,
                       bool has_components) {
    if (overwriter.rank == kernel->strips.rank)
        return overwriter.has_further == has_components;
    FOR_STAGES (stage, kernel)
        if (stage->traits->box == overwriter.box)
            return has_components && !overwriter.has_further;
    return false;
}

static size_t length_without_const(const char *type) {
    static const char suffix[] = " const";
    const size_t length = strlen(type);
    const size_t rest = length - (sizeof suffix - 1);
    return length >= sizeof suffix && strcmp(type + rest, suffix) == 0 ? rest : length;
}

/* A stage's local uses of one buffer point into one array. */
static bool has_two_types(const struct stfi_kernel *kernel, const struct stfi_stage_use *use) {
    const size_t length = length_without_const(use->param->type);
    for (const struct stfi_stage_use *other = &kernel->uses[kernel->stages[use->stage].first_use];
         other < use; other++)
        if (other->buffer == use->buffer && stfi_param_is_local(other->param->kind) &&
            (length_without_const(other->param->type) != length ||
             memcmp(other->param->type, use->param->type, length) != 0))
            return true;
    return false;
}

static struct stfi_separation note_use(struct stfi_kernel *kernel, uint32_t u) {
    const struct stfi_stage_use *use = &kernel->uses[u];
    const struct stfi_stage *stage = &kernel->stages[use->stage];
    struct stfi_strip_buffer *buffer = &kernel->strips.buffers[use->buffer];
    if (!stfi_param_is_local(use->param->kind)) {
        const bool is_index = kernel->opening && use->buffer == kernel->index;
        const bool varies = kernel->buffers[use->buffer].mode & STFI_WRITES;
        return varies && !(is_index && use->param->kind == STF_PARAM_SCALAR)
                   ? blame_use(STFI_NOT_LOCAL, kernel, use)
                   : stfi_because(STFI_NO_OBSTACLE);
    }
    if (has_two_types(kernel, use))
        return blame_use(STFI_TWO_TYPES, kernel, use);
    const bool has_components = stage->description->rank > kernel->strips.rank ||
                                (stage->traits->further >> use->indexing & 1);
    const struct stfi_fate fate = kernel->dag->fates[stage->op->first_operand + use->position];
    if (buffer->local_use == STFI_NONE) {
        buffer->local_use = u;
        buffer->components = has_components ? kernel->strips.components : 0;
        buffer->fate.is_new = fate.is_new;
    }
    if (has_components != (buffer->components != 0) ||
        (kernel->opening && use->buffer == kernel->index))
        return stfi_because(STFI_OTHER_INDICES);
    if (buffer->stencil_use == STFI_NONE && stage->description->is_stencil)
        buffer->stencil_use = u;
    if (stfi_stage_writes(use) && buffer->writer == STFI_NONE)
        buffer->writer = use->stage;
    if (stfi_stage_writes(use))
        buffer->has_one_box &= kernel->stages[buffer->writer].traits->box == stage->traits->box;

    buffer->fate = (struct stfi_fate){.is_new = buffer->fate.is_new, .dies = fate.dies};
    if (kernel->opening) /* only what dies with its region has an overwriter at the body's end */
        buffer->fate.dies |= fate.overwriter.box != 0;
    else if (sees_alike(kernel, fate.overwriter, has_components))
        buffer->fate.overwriter = fate.overwriter;
    return stfi_because(STFI_NO_OBSTACLE);
}

static struct stfi_separation find_buffers(struct stfi_kernel *kernel) {
    for (uint32_t k = 0; k < kernel->buffer_count; k++)
        kernel->strips.buffers[k] = (struct stfi_strip_buffer){.local_use = STFI_NONE,
                                                               .stencil_use = STFI_NONE,
                                                               .writer = STFI_NONE,
                                                               .has_one_box = true};
    for (uint32_t u = 0; u < kernel->use_count; u++) {
        if (kernel->uses[u].buffer == STFI_NONE)
            continue;
        const struct stfi_kernel_buffer *buffer = &kernel->buffers[kernel->uses[u].buffer];
        if (buffer->first_use == u && stfi_buffer_may_alias(kernel, buffer))
            return blame_use(STFI_OTHER_VIEW, kernel, &kernel->uses[u]);
        const struct stfi_separation found = note_use(kernel, u);
        if (found.obstacle != STFI_NO_OBSTACLE)
            return found;
    }
    return stfi_because(STFI_NO_OBSTACLE);
}

static bool is_filled(const struct stfi_kernel *kernel, uint32_t buffer) {
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++)
        if (use->buffer == buffer && stfi_param_is_local(use->param->kind) &&
            (kernel->stages[use->stage].traits->geometry & STFI_FILLS_DATA))
            return true;
    return false;
}

/* Strips cover the hull of the boxes, which must not be much more than the main one. A box is near
 * that if it lies in data that are. Data are near if a stencil fills them, and it or another large
 * box in them is near. */
static bool boxes_lie_together(const struct stfi_kernel *kernel) {
    bool near_boxes[STFI_MAX_STAGES] = {0};
    bool near_buffers[STFI_MAX_USES + 3] = {0};
    uint32_t count = 1;
    near_boxes[kernel->sweeps[kernel->strips.main_stage].box] = true;
    for (bool changed = true; changed && count < kernel->box_count;) {
        changed = false;
        for (const struct stfi_stage_use *use = kernel->uses;
             use < kernel->uses + kernel->use_count; use++) {
            if (!stfi_param_is_local(use->param->kind))
                continue;
            bool *box = &near_boxes[kernel->sweeps[use->stage].box];
            bool *buffer = &near_buffers[use->buffer];
            const struct stfi_loop_traits *traits = kernel->stages[use->stage].traits;
            const bool is_large =
                (traits->geometry & STFI_FILLS_DATA) ||
                traits->size >= kernel->stages[kernel->strips.main_stage].traits->size;
            if (*box == *buffer || (*box && !(is_large && is_filled(kernel, use->buffer))))
                continue;
            count += !*box;
            changed = *box = *buffer = true;
        }
    }
    return count == kernel->box_count;
}

static unsigned fastest_index(const struct stfi_loop_traits *traits, unsigned rank) {
    return traits->order[traits->order[0] >= rank];
}

/* A margin costs least along the stream, so that gets the index with the most reach. */
static enum stfi_obstacle find_axes(struct stfi_kernel *kernel) {
    struct stfi_strips *strips = &kernel->strips;
    const struct stfi_loop_traits *main = kernel->stages[strips->main_stage].traits;
    const unsigned lanes = fastest_index(main, strips->rank);
    FOR_STAGES (stage, kernel)
        if (stage->traits->size >= main->size &&
            fastest_index(stage->traits, strips->rank) != lanes)
            return STFI_OTHER_ORDER;
    int reach[STF_MAX_RANK] = {0};
    for (const struct stfi_stage_use *use = kernel->uses; use < kernel->uses + kernel->use_count;
         use++)
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            reach[d] += stfi_reach(use->param, d)[1] - stfi_reach(use->param, d)[0];

    uint8_t *index = strips->index;
    index[STFI_LANES] = (uint8_t)lanes;
    index[STFI_ROWS] = index[STFI_STREAM] = STFI_NO_DIMENSION;
    for (unsigned s = 0; s < main->description->rank; s++) {
        const uint8_t d = main->order[s];
        if (d == lanes || d >= strips->rank)
            continue;
        const bool streams =
            index[STFI_STREAM] == STFI_NO_DIMENSION || reach[d] >= reach[index[STFI_STREAM]];
        index[STFI_ROWS] = streams ? index[STFI_STREAM] : d;
        index[STFI_STREAM] = streams ? d : index[STFI_STREAM];
    }
    return main->geometry & STFI_FIRST_SHORT_SIDE << lanes ? STFI_POOR_GEOMETRY : STFI_NO_OBSTACLE;
}

struct stfi_separation stfi_strips_admit(struct stfi_kernel *kernel) {
    FOR_STAGES (stage, kernel) {
        if (stage->description->arithmetic != kernel->stages[0].description->arithmetic)
            return stfi_because(STFI_OTHER_ARITHMETIC);
        if (stage != kernel->stages && stage->traits->follows_move)
            return stfi_because(STFI_OTHER_INDICES);
    }
    if (!find_main_stage(kernel))
        return stfi_because(STFI_POOR_GEOMETRY);
    if (!find_rank(kernel))
        return stfi_because(STFI_OTHER_INDICES);
    const struct stfi_separation found = find_buffers(kernel);
    if (found.obstacle != STFI_NO_OBSTACLE)
        return found;
    return stfi_because(boxes_lie_together(kernel) ? find_axes(kernel) : STFI_BOX_ELSEWHERE);
}

/* The resident pass finds each repeat or while whose body is only loops that one kernel can hold,
 * and that would run faster in it. It links the region into one group. That kernel stays on the
 * device through all the iterations. */
#include "lib/ir/kernel.h"
#include "lib/passes/passes.h"

/* What an iteration spends on each of these, in tenths of a microsecond on a data-centre GPU. */
enum {
    GRID_BARRIER = 13,
    KERNEL_NODE = 9,
    LAST_BLOCK = 15, /* the end of a kernel that reduces */
    WHILE_NODE = 46,
    REPEAT_NODE = 6 /* as a repeat is unrolled */
};

/* Sets *end to the marker that ends the body. */
static enum stfi_obstacle against_body(const struct stfi_op *ops, uint32_t opening, uint32_t *end) {
    struct stfi_kernel_size size = {0};
    for (*end = opening + 1; ops[*end].fusable; ++*end) {
        const struct stfi_description *description = ops[*end].loop->description;
        if (stfi_loop_shapes_kernel(description))
            return STFI_OTHER_SHAPE;
        if (!stfi_kernel_size_add(&size, description))
            return STFI_KERNEL_IS_FULL;
        if (description->arithmetic != ops[opening + 1].loop->description->arithmetic)
            return STFI_OTHER_ARITHMETIC;
    }
    return size.stages != 0 && ops[*end].kind == STFI_REGION_END ? STFI_NO_OBSTACLE
                                                                 : STFI_NOT_ONLY_LOOPS;
}

/* A resident kernel saves only launches. Its threads stride over their boxes, which is slower for a
 * large one, unless a reduction or a bound made them do so anyway. It also runs in line, in large
 * blocks, what separate kernels would spread over an idle device. */
static bool is_faster(const struct stfi_kernel *kernel) {
    unsigned resident = GRID_BARRIER * kernel->last_barriers;
    unsigned separate = kernel->opening->kind == STFI_REGION_WHILE ? WHILE_NODE : REPEAT_NODE;
    for (const struct stfi_stage *stage = kernel->stages;
         stage < kernel->stages + kernel->stage_count; stage++) {
        const unsigned size = stage->traits->size;
        if (stage->description->iterates && size < STFI_MEDIUM && !stage->traits->one_point)
            return false;
        if (stage->description->bounded == 0 &&
            (size == STFI_VAST || (size == STFI_LARGE && kernel->sums_bytes == 0)))
            return false;
    }
    for (const struct stfi_sweep *sweep = kernel->sweeps;
         sweep < kernel->sweeps + kernel->sweep_count; sweep++) {
        const unsigned link = kernel->stages[sweep->first_stage].op->link;
        resident += GRID_BARRIER * sweep->barriers;
        if (link == STFI_LINK_NONE)
            separate += KERNEL_NODE + (sweep->sums_bytes != 0 ? LAST_BLOCK : 0);
    }
    return kernel->size == STFI_TINY || resident < separate; /* a tiny one has one block */
}

static enum stfi_obstacle link_region(struct stfi_dag *dag, uint32_t opening,
                                      struct stfi_pass_settings settings) {
    uint32_t end = 0;
    const enum stfi_obstacle obstacle = against_body(dag->ops, opening, &end);
    if (obstacle != STFI_NO_OBSTACLE)
        return obstacle;
    struct stfi_kernel kernel;
    stfi_kernel_of_ops(dag, opening, end + 1, &kernel);
    if (!stfi_kernel_schedule(
            &kernel, stfi_schedule_options_of(settings, false, (struct stfi_strip_choice){0})))
        return STFI_NOT_ONLY_LOOPS;
    if (!is_faster(&kernel))
        return STFI_KERNELS_ARE_FASTER;
    for (uint32_t i = opening + 1; i <= end; i++)
        if (dag->ops[i].link == STFI_LINK_NONE)
            dag->ops[i].link = STFI_LINK_FOLLOWS;
    return STFI_NO_OBSTACLE;
}

stf_status stfi_pass_resident(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    for (uint32_t i = 0; dag->has_regions && dag->loop_count != 0 && i < dag->op_count; i++) {
        const struct stfi_op *op = &dag->ops[i];
        if ((op->kind == STFI_REGION_REPEAT || op->kind == STFI_REGION_WHILE) &&
            !stfi_op_is_in_stencil(op))
            dag->notes[op->task].separation = (struct stfi_separation){
                link_region(dag, i, options->settings), STFI_NONE, STFI_NONE, 0};
    }
    return STF_OK;
}

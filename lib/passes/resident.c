/* The resident pass finds each repeat or while whose body is only loops that one kernel can hold,
 * and links it into one group. That kernel stays on the device through all the iterations. */
#include "lib/ir/kernel.h"
#include "lib/passes/passes.h"

/* The marker that ends the body, if the body is plain enough; or else 0. */
static uint32_t end_of_plain_body(const struct stfi_op *ops, uint32_t opening) {
    struct stfi_kernel_size size = {0};
    uint32_t end = opening + 1;
    for (; ops[end].fusable; end++) {
        const struct stfi_description *description = ops[end].loop->description;
        if (ops[end].loop->vast || !stfi_kernel_size_add(&size, description) ||
            description->strict != ops[opening + 1].loop->description->strict)
            return 0;
    }
    return size.stages != 0 && ops[end].kind == STFI_REGION_END ? end : 0;
}

stf_status stfi_pass_resident(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    struct stfi_op *ops = dag->ops;
    for (uint32_t opening = 0; dag->has_regions && opening < dag->op_count; opening++) {
        const bool loops =
            ops[opening].kind == STFI_REGION_REPEAT || ops[opening].kind == STFI_REGION_WHILE;
        const uint32_t end = loops ? end_of_plain_body(ops, opening) : 0;
        if (end == 0)
            continue;

        struct stfi_kernel kernel;
        stfi_kernel_of_ops(dag, opening, end + 1, &kernel);
        if (!stfi_kernel_schedule(&kernel, stfi_pass_is_on(options->settings, STF_PASS_REGISTERS)))
            continue;
        for (uint32_t i = opening + 1; i <= end; i++)
            if (ops[i].link == STFI_LINK_NONE)
                ops[i].link = STFI_LINK_FOLLOWS;
    }
    return STF_OK;
}

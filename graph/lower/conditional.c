#include "graph/lower/conditional.h"

#include "graph/control_image.h"
#include "lib/backend/drive.h"
#include "lib/plan/carried.h"

/* An iteration of a while node, with its control kernel, costs as much as four small kernels. So a
 * repeat is a loop over several copies of its body, and then a loop over one copy for the rest. */
enum { MAX_COPIES = 32 };

struct block {
    const struct stfi_build *build;
    const struct stfi_op *ops;
    uint32_t opening;
    struct stfi_error *error;
};

static struct cudaKernelNodeParams control_params(const struct stfi_lowering *lowering,
                                                  struct stfi_placed_job placed,
                                                  const struct stfi_op *opening, void **args) {
    const struct stfi_block_values values = stfi_job_block(placed, opening);
    struct stfi_control *control = args[0];
    control->index = values.index;
    control->condition = values.condition;
    control->condition_size = (uint32_t)values.condition_size;
    control->capped = values.capped;
    control->limit = values.limit;
    return (struct cudaKernelNodeParams){.func = lowering->control,
                                         .gridDim = {1, 1, 1},
                                         .blockDim = {1, 1, 1},
                                         .kernelParams = args};
}

stf_status stfi_control_patch(struct stfi_lowering *lowering, cudaGraphExec_t executable,
                              const struct stfi_node_copy *copy, struct stfi_placed_job placed,
                              const struct stfi_op *opening) {
    struct stfi_control control = copy->control;
    void *args[] = {&control};
    const struct cudaKernelNodeParams params = control_params(lowering, placed, opening, args);
    return STFI_CUDA(lowering->device->error, cudaGraphExecKernelNodeSetParams, executable,
                     copy->node.handle, &params);
}

static void follow(const struct block *block, struct stfi_node_site *site, cudaGraphNode_t node) {
    block->build->parents[0] = node;
    site->parents = block->build->parents;
    site->parent_count = 1;
}

static stf_status add_control(const struct block *block, struct stfi_node_site *site,
                              struct stfi_control control) {
    const struct stfi_build *build = block->build;
    void *args[] = {&control};
    const struct cudaKernelNodeParams params =
        control_params(build->lowering, (struct stfi_placed_job){build->job, site->arena},
                       &block->ops[block->opening], args);
    cudaGraphNode_t *node = &build->executable->nodes[block->opening].handle;
    const stf_status status = STFI_CUDA(block->error, cudaGraphAddKernelNode, node, site->graph,
                                        site->parents, site->parent_count, &params);
    follow(block, site, *node);
    return status == STF_OK ? stfi_note_node(build, block->opening, &control) : status;
}

/* Adds a control kernel and the conditional node that it steers. */
static stf_status add_conditional(const struct block *block, struct stfi_node_site *site,
                                  struct stfi_control *control, struct cudaGraphNodeParams *params,
                                  cudaGraphNode_t *node) {
    stf_status status = STFI_CUDA(block->error, cudaGraphConditionalHandleCreate,
                                  &params->conditional.handle, site->graph, 0, 0);
    control->handle = params->conditional.handle;
    control->steers = true;
    if (status == STF_OK)
        status = add_control(block, site, *control);
    params->type = cudaGraphNodeTypeConditional;
    site->has_conditionals = true;
    if (status == STF_OK)
        status = STFI_CUDA(block->error, cudaGraphAddNode, node, site->graph, site->parents, NULL,
                           site->parent_count, params);
    return status;
}

static void enter(struct stfi_node_site *site, cudaGraph_t body) {
    site->graph = body;
    site->parents = NULL;
    site->parent_count = 0;
}

// NOLINTBEGIN(misc-no-recursion): as deep as blocks nest

static stf_status add_if(const struct block *block, struct stfi_node_site *site) {
    const struct stfi_op *ops = block->ops;
    cudaGraph_t outer = site->graph;
    struct stfi_control control = {0};
    struct cudaGraphNodeParams params = {0};
    params.conditional.type = cudaGraphCondTypeIf;
    params.conditional.size = ops[ops[block->opening].partner].kind == STFI_BLOCK_ELSE ? 2 : 1;
    cudaGraphNode_t node = NULL;
    stf_status status = add_conditional(block, site, &control, &params, &node);

    uint32_t marker = block->opening;
    for (unsigned i = 0; i < params.conditional.size && status == STF_OK; i++) {
        enter(site, params.conditional.phGraph_out[i]);
        status = stfi_add_range(block->build, site, marker + 1, ops[marker].partner);
        marker = ops[marker].partner;
    }
    site->graph = outer;
    follow(block, site, node);
    return status;
}

static bool body_reads_index(const struct block *block) {
    const struct stfi_job *job = block->build->job;
    const struct stfi_op *opening = &block->ops[block->opening];
    const uint32_t index =
        stfi_arg_number(stfi_key_task(job->key, opening->task_start).args[STFI_BLOCK_INDEX]);
    for (uint32_t i = opening[1].first_access; i < block->ops[opening->partner].first_access; i++)
        if (job->plan->schedule.accesses[i].datum == index)
            return true;
    return false;
}

static stf_status add_copies(const struct block *block, struct stfi_node_site *site,
                             uint32_t copies, bool counts_each) {
    const struct stfi_job *job = block->build->job;
    const uint32_t first = block->opening + 1;
    const uint32_t end = block->ops[block->opening].partner;
    const bool overlaps =
        copies > 1 && !counts_each && stfi_can_carry(job->plan, job->states, first, end);
    struct stfi_edges carried = {0};
    if (overlaps && !stfi_plan_carried(job->plan, job->states, first, end, &carried))
        return stfi_fail_host_memory(block->error, "planning");

    stf_status status = stfi_add_range(block->build, site, first, end);
    for (uint32_t copy = 1; copy < copies && status == STF_OK; copy++) {
        if (counts_each)
            status = add_control(block, site, (struct stfi_control){.advance = 1});
        if (status == STF_OK)
            status = overlaps ? stfi_add_next_copy(block->build, site, first, end, &carried)
                              : stfi_add_range(block->build, site, first, end);
    }
    stfi_edges_free(&carried);
    return status;
}

static stf_status add_loop(const struct block *block, struct stfi_node_site *site, uint32_t copies,
                           bool resets) {
    cudaGraph_t outer = site->graph;
    struct stfi_control control = {.ahead = copies, .resets = resets};
    struct cudaGraphNodeParams params = {0};
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
    cudaGraphNode_t node = NULL;
    stf_status status = add_conditional(block, site, &control, &params, &node);
    if (status != STF_OK)
        return status;

    const bool counts_each = copies > 1 && body_reads_index(block);
    enter(site, params.conditional.phGraph_out[0]);
    status = add_copies(block, site, copies, counts_each);
    control.resets = false;
    control.advance = counts_each ? 1 : copies;
    if (status == STF_OK)
        status = add_control(block, site, control);
    site->graph = outer;
    follow(block, site, node);
    return status;
}

static uint32_t copies_of_body(const struct block *block) {
    const struct stfi_op *opening = &block->ops[block->opening];
    if (opening->kind != STFI_BLOCK_REPEAT)
        return 1;
    for (uint32_t op = block->opening + 1; op < opening->partner; op++)
        if (stfi_kind_marks(block->ops[op].kind))
            return 1;
    const uint32_t fitting = STFI_MAX_UNROLLED_NODES / (opening->partner - block->opening);
    return fitting < MAX_COPIES ? fitting : MAX_COPIES;
}

stf_status stfi_add_block(const struct stfi_build *build, struct stfi_node_site *site,
                          uint32_t opening) {
    const struct block block = {build, build->job->plan->schedule.ops, opening,
                                build->lowering->device->error};
    static struct stfi_builtin control = {.image = control_image, .name = STFI_CONTROL_KERNEL_NAME};
    stf_status status = stfi_builtin_load(&control, &build->lowering->control, block.error);
    if (status != STF_OK)
        return status;
    if (block.ops[opening].kind == STFI_BLOCK_IF)
        return add_if(&block, site);
    const uint32_t copies = copies_of_body(&block);
    if (copies > 1)
        status = add_loop(&block, site, copies, true);
    return status == STF_OK ? add_loop(&block, site, 1, copies <= 1) : status;
}

// NOLINTEND(misc-no-recursion)

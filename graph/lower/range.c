#include "graph/lower/range.h"

#include "graph/control_image.h"
#include "graph/lower/nodes.h"
#include "lib/exec/walker.h"
#include "lib/ir/dependences.h"

enum { MAX_ENTRIES = 4 };

static stf_status add_region(const struct stfi_build *build, struct stfi_node_site *site,
                             uint32_t opening);

/* What the operations that have no parent in their span follow. A span ends at a marker,
 * which comes after all before it, so edges from further back say nothing more. */
struct span {
    uint32_t first;
    cudaGraphNode_t entries[MAX_ENTRIES];
    size_t entry_count;
};

static stf_status start_span(const struct stfi_build *build, const struct stfi_node_site *site,
                             uint32_t first, struct span *span) {
    *span = (struct span){.first = first, .entry_count = 1};
    if (site->parent_count > MAX_ENTRIES)
        return STFI_CUDA(build->lowering->device->error, cudaGraphAddEmptyNode, span->entries,
                         site->graph, site->parents, site->parent_count);
    for (span->entry_count = 0; span->entry_count < site->parent_count; span->entry_count++)
        span->entries[span->entry_count] = site->parents[span->entry_count];
    return STF_OK;
}

static bool can_overlap(const struct stfi_build *build, uint32_t parent, uint32_t op) {
    const struct stfi_op *ops = build->job->plan->ops;
    return ops[parent].may_lead && ops[op].may_follow;
}

static void find_parents(const struct stfi_build *build, const struct span *span, uint32_t op,
                         struct stfi_node_site *site) {
    const struct stfi_edges *edges = &build->job->plan->edges;
    size_t count = 0;
    for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
        if (edges->from[e] >= span->first)
            build->parents[count++] = stfi_node_exit(&build->executable->nodes[edges->from[e]]);
    site->overlaps = count == 1 && can_overlap(build, edges->from[edges->start[op + 1] - 1], op);
    if (count == 0)
        for (; count < span->entry_count; count++)
            build->parents[count] = span->entries[count];
    site->parents = count ? build->parents : NULL;
    site->parent_count = count;
}

/* Notes the operation's latest node, so that patching reaches it. `control` may be NULL. */
static stf_status note_node(const struct stfi_build *build, uint32_t op,
                            const struct stfi_control *control) {
    struct stfi_graph_executable *graph = build->executable;
    graph->node_count++;
    if (!graph->first_copies)
        return STF_OK;
    struct stfi_node_copy *copy = stfi_buffer_extend(&graph->copies, sizeof *copy);
    if (!copy)
        return stfi_fail_host_memory(build->lowering->device->error, "a graph");
    *copy = (struct stfi_node_copy){.node = graph->nodes[op], .next = graph->first_copies[op]};
    if (control)
        copy->control = *control;
    graph->first_copies[op] = (uint32_t)(graph->copies.size / sizeof *copy);
    return STF_OK;
}

static stf_status add_op(const struct stfi_build *build, struct stfi_node_site *site, uint32_t op) {
    const struct stfi_op *added = &build->job->plan->ops[op];
    stf_status status = (build->job->probe ? stfi_node_add_probed : stfi_node_add)(
        build->lowering, site, build->job, added, &build->executable->nodes[op]);
    if (status == STF_OK)
        status = note_node(build, op, NULL);
    return stfi_job_blame(build->job, added, status, build->lowering->device->error);
}

// NOLINTBEGIN(misc-no-recursion): as deep as regions nest
stf_status stfi_add_range(const struct stfi_build *build, struct stfi_node_site *site,
                          uint32_t first, uint32_t end) {
    const struct stfi_dag *plan = build->job->plan;
    struct span span;
    stf_status status = start_span(build, site, first, &span);
    for (uint32_t op = first; op < end && status == STF_OK;) {
        find_parents(build, &span, op, site);
        if (!stfi_kind_opens_region(plan->ops[op].kind)) {
            status = add_op(build, site, op++);
            continue;
        }
        status = add_region(build, site, op);
        op = stfi_region_end(plan->ops, op) + 1;
        if (status == STF_OK)
            status = start_span(build, site, op, &span);
    }
    if (status == STF_OK && end < plan->op_count)
        find_parents(build, &span, end, site);
    return status;
}

/* Adds those operations, which hold no marker, once more, right after stfi_add_range or this has.
 * `carried` is from stfi_find_carried. */
static stf_status add_next_copy(const struct stfi_build *build, struct stfi_node_site *site,
                                uint32_t first, uint32_t end, const struct stfi_edges *carried) {
    const uint32_t count = end - first;
    const struct stfi_node *nodes = build->executable->nodes + first;
    cudaGraphNode_t earlier[STFI_MAX_UNROLLED_NODES] = {0};
    for (uint32_t i = 0; i < count; i++)
        earlier[i] = stfi_node_exit(&nodes[i]);

    stf_status status = STF_OK;
    for (uint32_t i = 0; i < count && status == STF_OK; i++) {
        site->parents = build->parents;
        site->parent_count = stfi_edges_into(carried, count + i);
        for (size_t e = 0; e < site->parent_count; e++) {
            const uint32_t parent = carried->from[carried->start[count + i] + e];
            build->parents[e] =
                parent < count ? earlier[parent] : stfi_node_exit(&nodes[parent - count]);
            site->overlaps =
                site->parent_count == 1 &&
                can_overlap(build, first + (parent < count ? parent : parent - count), first + i);
        }
        status = add_op(build, site, first + i);
    }
    find_parents(build, &(struct span){.first = first}, end, site);
    return status;
}

/* An iteration of a while node, with its control kernel, costs as much as four small kernels. So a
 * repeat is a loop over many copies of its body, a loop over a few, and a loop over one for the
 * rest. The second saves nothing unless the first has this many. */
enum { MAX_COPIES = 32, FEW_COPIES = 4, LEAST_FOR_FEW = 12 };

struct region {
    const struct stfi_build *build;
    const struct stfi_op *ops;
    uint32_t opening;
    struct stfi_error *error;
};

static struct cudaKernelNodeParams control_params(const struct stfi_lowering *lowering,
                                                  struct stfi_bound_job bound,
                                                  const struct stfi_op *opening, void **args) {
    const struct stfi_region_values values = stfi_job_region(bound, opening);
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
                              const struct stfi_node_copy *copy, struct stfi_bound_job bound,
                              const struct stfi_op *opening) {
    struct stfi_control control = copy->control;
    void *args[] = {&control};
    const struct cudaKernelNodeParams params = control_params(lowering, bound, opening, args);
    return STFI_CUDA(lowering->device->error, cudaGraphExecKernelNodeSetParams, executable,
                     copy->node.handle, &params);
}

static void follow(const struct region *region, struct stfi_node_site *site, cudaGraphNode_t node) {
    region->build->parents[0] = node;
    site->parents = region->build->parents;
    site->parent_count = 1;
}

static stf_status add_control(const struct region *region, struct stfi_node_site *site,
                              struct stfi_control control) {
    const struct stfi_build *build = region->build;
    void *args[] = {&control};
    const struct cudaKernelNodeParams params =
        control_params(build->lowering, (struct stfi_bound_job){build->job, site->arena},
                       &region->ops[region->opening], args);
    cudaGraphNode_t *node = &build->executable->nodes[region->opening].handle;
    const stf_status status = STFI_CUDA(region->error, cudaGraphAddKernelNode, node, site->graph,
                                        site->parents, site->parent_count, &params);
    follow(region, site, *node);
    return status == STF_OK ? note_node(build, region->opening, &control) : status;
}

/* Adds a control kernel and the conditional node that it steers. */
static stf_status add_conditional(const struct region *region, struct stfi_node_site *site,
                                  struct stfi_control *control, struct cudaGraphNodeParams *params,
                                  cudaGraphNode_t *node) {
    stf_status status = STFI_CUDA(region->error, cudaGraphConditionalHandleCreate,
                                  &params->conditional.handle, site->graph, 0, 0);
    control->handle = params->conditional.handle;
    control->steers = true;
    if (status == STF_OK)
        status = add_control(region, site, *control);
    params->type = cudaGraphNodeTypeConditional;
    site->has_conditionals = true;
    if (status == STF_OK)
        status = STFI_CUDA(region->error, cudaGraphAddNode, node, site->graph, site->parents, NULL,
                           site->parent_count, params);
    return status;
}

static void enter(struct stfi_node_site *site, cudaGraph_t body) {
    site->graph = body;
    site->parents = NULL;
    site->parent_count = 0;
}

static stf_status add_if(const struct region *region, struct stfi_node_site *site) {
    const struct stfi_op *ops = region->ops;
    cudaGraph_t outer = site->graph;
    struct stfi_control control = {0};
    struct cudaGraphNodeParams params = {0};
    params.conditional.type = cudaGraphCondTypeIf;
    params.conditional.size = ops[ops[region->opening].partner].kind == STFI_REGION_ELSE ? 2 : 1;
    cudaGraphNode_t node = NULL;
    stf_status status = add_conditional(region, site, &control, &params, &node);

    uint32_t marker = region->opening;
    for (unsigned i = 0; i < params.conditional.size && status == STF_OK; i++) {
        enter(site, params.conditional.phGraph_out[i]);
        status = stfi_add_range(region->build, site, marker + 1, ops[marker].partner);
        marker = ops[marker].partner;
    }
    site->graph = outer;
    follow(region, site, node);
    return status;
}

static bool body_reads_index(const struct region *region) {
    const struct stfi_job *job = region->build->job;
    const struct stfi_op *opening = &region->ops[region->opening];
    const uint32_t index = stfi_operands(job->plan, opening)[STFI_REGION_INDEX].datum;
    for (uint32_t i = opening[1].first_access; i < region->ops[opening->partner].first_access; i++)
        if (job->plan->accesses[i].datum == index)
            return true;
    return false;
}

static stf_status add_copies(const struct region *region, struct stfi_node_site *site,
                             uint32_t copies, bool counts_each) {
    const struct stfi_job *job = region->build->job;
    const uint32_t first = region->opening + 1;
    const uint32_t end = region->ops[region->opening].partner;
    const bool overlaps = copies > 1 && !counts_each && stfi_can_carry(job->plan, first, end);
    struct stfi_edges carried = {0};
    if (overlaps && !stfi_find_carried(job->plan, first, end, &carried))
        return stfi_fail_host_memory(region->error, "planning");

    stf_status status = stfi_add_range(region->build, site, first, end);
    for (uint32_t copy = 1; copy < copies && status == STF_OK; copy++) {
        if (counts_each)
            status = add_control(region, site, (struct stfi_control){.advance = 1});
        if (status == STF_OK)
            status = overlaps ? add_next_copy(region->build, site, first, end, &carried)
                              : stfi_add_range(region->build, site, first, end);
    }
    stfi_edges_free(&carried);
    return status;
}

static stf_status add_loop(const struct region *region, struct stfi_node_site *site,
                           uint32_t copies, bool resets) {
    cudaGraph_t outer = site->graph;
    struct stfi_control control = {.ahead = copies, .resets = resets};
    struct cudaGraphNodeParams params = {0};
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
    cudaGraphNode_t node = NULL;
    stf_status status = add_conditional(region, site, &control, &params, &node);
    if (status != STF_OK)
        return status;

    const bool counts_each = copies > 1 && body_reads_index(region);
    enter(site, params.conditional.phGraph_out[0]);
    status = add_copies(region, site, copies, counts_each);
    control.resets = false;
    control.advance = counts_each ? 1 : copies;
    if (status == STF_OK)
        status = add_control(region, site, control);
    site->graph = outer;
    follow(region, site, node);
    return status;
}

/* Each copy of a stream task would call its function. */
static uint32_t copies_of_body(const struct region *region) {
    const struct stfi_op *opening = &region->ops[region->opening];
    if (opening->kind != STFI_REGION_REPEAT)
        return 1;
    for (uint32_t op = region->opening + 1; op < opening->partner; op++)
        if (stfi_kind_is_marker(region->ops[op].kind) ||
            stfi_kind_is_stream_task(region->ops[op].kind))
            return 1;
    const uint32_t fitting = STFI_MAX_UNROLLED_NODES / (opening->partner - region->opening);
    return fitting < MAX_COPIES ? fitting : MAX_COPIES;
}

/* Adds the region that this operation opens, and leaves its last node as the site's only parent. */
static stf_status add_region(const struct stfi_build *build, struct stfi_node_site *site,
                             uint32_t opening) {
    const struct region region = {build, build->job->plan->ops, opening,
                                  build->lowering->device->error};
    static struct stfi_builtin control = {.image = control_image, .name = STFI_CONTROL_KERNEL_NAME};
    stf_status status = stfi_builtin_load(&control, &build->lowering->control, region.error);
    if (status != STF_OK)
        return status;
    const uint32_t copies = copies_of_body(&region);
    site->depth++;
    if (copies > 1)
        status = add_loop(&region, site, copies, true);
    if (status == STF_OK && copies >= LEAST_FOR_FEW)
        status = add_loop(&region, site, FEW_COPIES, false);
    if (status == STF_OK)
        status = region.ops[opening].kind == STFI_REGION_IF
                     ? add_if(&region, site)
                     : add_loop(&region, site, 1, copies <= 1);
    site->depth--;
    return status;
}

// NOLINTEND(misc-no-recursion)

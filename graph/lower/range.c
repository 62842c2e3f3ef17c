#include "graph/lower/range.h"

#include "graph/lower/conditional.h"
#include "graph/lower/probed.h"

enum { MAX_ENTRIES = 4 };

/* What the operations that have no parent in their stretch follow. A stretch ends at a marker,
 * which comes after all before it, so edges from further back say nothing more. */
struct stretch {
    uint32_t first;
    cudaGraphNode_t entries[MAX_ENTRIES];
    size_t entry_count;
};

static stf_status start_stretch(const struct stfi_build *build, const struct stfi_node_site *site,
                                uint32_t first, struct stretch *stretch) {
    *stretch = (struct stretch){.first = first, .entry_count = 1};
    if (site->parent_count > MAX_ENTRIES)
        return STFI_CUDA(build->lowering->device->error, cudaGraphAddEmptyNode, stretch->entries,
                         site->graph, site->parents, site->parent_count);
    for (stretch->entry_count = 0; stretch->entry_count < site->parent_count;
         stretch->entry_count++)
        stretch->entries[stretch->entry_count] = site->parents[stretch->entry_count];
    return STF_OK;
}

static bool can_overlap(const struct stfi_build *build, uint32_t parent, uint32_t op) {
    const struct stfi_op *ops = build->job->plan->schedule.ops;
    return ops[parent].may_lead && ops[op].may_follow;
}

static void find_parents(const struct stfi_build *build, const struct stretch *stretch, uint32_t op,
                         struct stfi_node_site *site) {
    const struct stfi_edges *edges = &build->job->plan->edges;
    size_t count = 0;
    for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
        if (edges->from[e] >= stretch->first)
            build->parents[count++] = stfi_node_exit(&build->executable->nodes[edges->from[e]]);
    site->overlaps = count == 1 && can_overlap(build, edges->from[edges->start[op + 1] - 1], op);
    if (count == 0)
        for (; count < stretch->entry_count; count++)
            build->parents[count] = stretch->entries[count];
    site->parents = count ? build->parents : NULL;
    site->parent_count = count;
}

stf_status stfi_note_node(const struct stfi_build *build, uint32_t op,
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
    const struct stfi_op *added = &build->job->plan->schedule.ops[op];
    stf_status status = (build->job->probe ? stfi_node_add_probed : stfi_node_add)(
        build->lowering, site, build->job, added, &build->executable->nodes[op]);
    if (status == STF_OK)
        status = stfi_note_node(build, op, NULL);
    if (status != STF_OK)
        stfi_error_prefix(build->lowering->device->error, "%s",
                          stfi_job_task_name(build->job, added->task).text);
    return status;
}

stf_status stfi_add_range(const struct stfi_build *build, struct stfi_node_site *site,
                          uint32_t first, uint32_t end) {
    const struct stfi_schedule *schedule = &build->job->plan->schedule;
    struct stretch stretch;
    stf_status status = start_stretch(build, site, first, &stretch);
    for (uint32_t op = first; op < end && status == STF_OK;) {
        find_parents(build, &stretch, op, site);
        if (!stfi_kind_opens(schedule->ops[op].kind)) {
            status = add_op(build, site, op++);
            continue;
        }
        status = stfi_add_block(build, site, op);
        op = stfi_block_end(schedule->ops, op) + 1;
        if (status == STF_OK)
            status = start_stretch(build, site, op, &stretch);
    }
    if (status == STF_OK && end < schedule->op_count)
        find_parents(build, &stretch, end, site);
    return status;
}

stf_status stfi_add_next_copy(const struct stfi_build *build, struct stfi_node_site *site,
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
    find_parents(build, &(struct stretch){.first = first}, end, site);
    return status;
}

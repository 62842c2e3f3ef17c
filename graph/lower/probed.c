#include "graph/lower/probed.h"

static stf_status add_stamp(const struct stfi_lowering *lowering, const struct stfi_node_site *site,
                            uint32_t op, bool ends, cudaGraphNode_t *node) {
    return stfi_stamps_add_node(&lowering->stamps, lowering->device->error, op, ends, site->graph,
                                site->parents, site->parent_count, node);
}

static stf_status add_between_stamps(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                     const struct stfi_job *job, const struct stfi_op *op,
                                     struct stfi_node *node) {
    cudaGraphNode_t first = NULL;
    stf_status status = add_stamp(lowering, site, stfi_job_op_number(job, op), false, &first);
    site->parents = &first;
    site->parent_count = 1;
    site->overlaps = false; /* a kernel that starts early would be timed while it waits */
    if (status == STF_OK)
        status = stfi_node_add(lowering, site, job, op, node);
    site->parents = &node->handle;
    site->inner_nodes += 2;
    if (status == STF_OK)
        status = add_stamp(lowering, site, stfi_job_op_number(job, op), true, &node->last);
    return status;
}

stf_status stfi_node_add_probed(struct stfi_lowering *lowering, struct stfi_node_site *site,
                                const struct stfi_job *job, const struct stfi_op *op,
                                struct stfi_node *node) {
    if (!stfi_op_works(op))
        return stfi_node_add(lowering, site, job, op, node);
    stfi_probe_push(job, op);
    const stf_status status =
        (job->probe->timed ? add_between_stamps : stfi_node_add)(lowering, site, job, op, node);
    stfi_probe_pop(job);
    return status;
}

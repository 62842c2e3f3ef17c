#include "graph/stream/probed.h"

static stf_status stamp(struct stfi_issuer *issuer, const struct stfi_op *op, bool ends,
                        cudaStream_t stream) {
    const struct stfi_job *job = issuer->placed.job;
    const struct stfi_lowering *lowering = issuer->lowering;
    if (!job->probe->timed)
        return STF_OK;
    const stf_status status = stfi_stamps_issue(&lowering->stamps, lowering->device->error,
                                                stfi_job_op_number(job, op), ends, stream);
    issuer->started |= status == STF_OK;
    return status;
}

stf_status stfi_issue_probed(struct stfi_issuer *issuer, const struct stfi_op *op,
                             cudaStream_t stream) {
    if (!stfi_op_works(op))
        return stfi_issue(issuer, op, stream);
    stf_status status = stamp(issuer, op, false, stream);
    if (status != STF_OK)
        return status;
    stfi_probe_push(issuer->placed.job, op);
    status = stfi_issue(issuer, op, stream);
    stfi_probe_pop(issuer->placed.job);
    return status == STF_OK ? stamp(issuer, op, true, stream) : status;
}

stf_status stfi_issue_alone(struct stfi_lowering *lowering, struct stfi_placed_job placed,
                            uint32_t op) {
    struct stfi_job job = *placed.job;
    struct stfi_issuer issuer = stfi_issuer_for(lowering, placed);
    const struct stfi_op *issued = &job.plan->schedule.ops[op];
    uint32_t host_op = 0;
    const struct stfi_host_ops hosts = stfi_host_ops_list(job.plan, op, op + 1, &host_op);
    stf_status status = stfi_host_queue_open(lowering->host_queue, &job, hosts);
    if (status == STF_OK)
        status = stfi_issue_directly(&issuer, issued);
    if (status == STF_OK)
        stfi_host_queue_close(lowering->host_queue, hosts);
    return stfi_issuer_finish(&issuer, &job, status);
}

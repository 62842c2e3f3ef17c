/* Planning for a back end: the pipeline's options, and the loading of its kernels. */
#ifndef STF_LIB_CACHE_PLANNER_H
#define STF_LIB_CACHE_PLANNER_H

#include "lib/exec/gpu.h"
#include "lib/passes/pipeline.h"

struct stfi_planner {
    struct stfi_backend *backend;
    struct stfi_kernel_table *kernels;
    struct stfi_pass_settings settings;
};

/* All zero is the default plan. */
struct stfi_plan_request {
    unsigned passes_off; /* besides those of the settings */
    enum stfi_driven drives_regions;
    bool in_order; /* in place of a graph */
    enum stfi_chaining chains;
    bool serial; /* for the checking mode */
};

/* A host back end that compiles ahead of time also compiles what a graph of the job would need. */
stf_status stfi_planner_plan(const struct stfi_planner *planner, const struct stfi_job *job,
                             struct stfi_plan_request request, struct stfi_dag *plan);

#endif

/* The pipeline: from a key to its plan. The same key and options always give the same plan. */
#ifndef STF_LIB_PASSES_PIPELINE_H
#define STF_LIB_PASSES_PIPELINE_H

#include "lib/ir/key.h"
#include "lib/passes/kernels.h"

#include <stf/optimiser.h>

/* From the caller and the environment. All zero is the default. */
struct stfi_pass_settings {
    unsigned passes_off;  /* of enum stf_pass */
    bool times_all;       /* choices that can change bits are timed too */
    unsigned print_after; /* a bit for each pass, in order */
    bool verifies;
};

stf_status stfi_pass_settings_read(struct stfi_pass_settings *settings, struct stfi_error *error);

static inline bool stfi_pass_is_on(struct stfi_pass_settings settings, stf_pass pass) {
    return !(settings.passes_off & pass);
}

/* What will run the plan. */
enum stfi_target {
    STFI_FOR_SERIAL, /* one operation at a time: the host back end, and checking */
    STFI_FOR_STREAMS,
    STFI_FOR_GRAPH,
    STFI_FOR_IN_ORDER, /* the context's stream alone */
    STFI_FOR_DEVICES   /* the streams of several devices */
};

/* All zero leaves loops as they are recorded, for the host. */
struct stfi_compiler {
    struct stfi_kernel_table *table;
    int capability;
    __typeof__(stfi_cuda_compile) *compile;

    /* Sets a compiled kernel's handle and what follows it. NULL to compile ahead of time. */
    stf_status (*load)(void *user, struct stfi_generated *kernel);
    void *user;
};

/* The regions that the host drives, though their tasks' kinds would suit a conditional node. */
enum stfi_driven { STFI_DRIVES_NO_MORE, STFI_DRIVES_STREAM_TASKS, STFI_DRIVES_ALL };

/* For a plan that could_chain, and one that could_line_up. */
enum stfi_chaining { STFI_UNCHAINED, STFI_FEW_CHAINS, STFI_ONE_CHAIN };

struct stfi_pass_options {
    enum stfi_target target;
    struct stfi_pass_settings settings;
    struct stfi_compiler compiler;
    enum stfi_driven drives_regions;
    enum stfi_chaining chains;
    struct stfi_error *error;
    uint32_t *crowded_task; /* set to the task that an epoch which spills has no room for */
};

/* On failure there is nothing to free. */
stf_status stfi_plan_make(struct stfi_key key, const struct stfi_pass_options *options,
                          struct stfi_dag *plan);

/* The same, but it stops after the pass with this name. */
stf_status stfi_plan_make_through(struct stfi_key key, const struct stfi_pass_options *options,
                                  const char *last_pass, struct stfi_dag *dag);

#endif

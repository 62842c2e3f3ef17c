#include "lib/cache/lone.h"

#include "lib/exec/gpu.h"
#include "lib/ir/launch.h"

enum {
    WINDOW = 8,      /* launches */
    SPARE_NS = 2000, /* for each: the dearer launch, and a share of the stopwatch's cost */
    LEAST_WINS = 2,
    FIRST_WAIT = 2,
    MOST_DOUBLINGS = 7 /* of the wait for the next window, which starts as a window's length */
};

static bool is_lone(const struct stfi_form *form) {
    const struct stfi_dag *plan = &form->plan;
    size_t count = 0;
    const struct stfi_loop_launch *launch = stfi_launches(plan, &count);
    return form->is_graph && count == 1 && plan->op_count == 1 && plan->ops[0].may_follow &&
           !launch->tiny && !stfi_dag_spills(plan);
}

void stfi_lone_begin(struct stfi_lone *lone, const struct stfi_form *form) {
    lone->next_window = is_lone(form) ? FIRST_WAIT : UINT64_MAX;
}

/* A window can lose merely because the program waited in it, so the next comes soon at first. */
static void conclude(struct stfi_lone *lone, bool wins, uint64_t launches) {
    lone->wins = wins ? lone->wins + (lone->wins < LEAST_WINS) : 0;
    lone->losses = wins ? 0 : lone->losses + (lone->losses < MOST_DOUBLINGS);
    const unsigned doublings = wins ? MOST_DOUBLINGS : lone->losses;
    lone->next_window =
        launches + (wins && lone->wins < LEAST_WINS ? 0 : (uint64_t)WINDOW << doublings);
    lone->launches_left = 0;
    lone->awaits_time = false;
}

void stfi_lone_watch(struct stfi_lone *lone, struct stfi_backend *backend, uint64_t launches) {
    double us = 0;
    bool ready = false;
    const stf_status status = stfi_gpu_read_stopwatch(backend, lone->stopwatch, &ready, &us);
    if (status != STF_OK || ready)
        conclude(lone, status == STF_OK && 1e3 * us >= (double)lone->host_ns + WINDOW * SPARE_NS,
                 launches);
}

bool stfi_lone_skips_graph(const struct stfi_lone *lone, const struct stfi_form *form,
                           uint64_t launches) {
    return lone->wins == LEAST_WINS && !stfi_lone_is_due(lone, launches) && is_lone(form);
}

stf_status stfi_lone_launch_timed(struct stfi_lone *lone, struct stfi_backend *backend,
                                  struct stfi_executable *executable, struct stfi_job *job,
                                  uint64_t launches) {
    bool is_timed = true;
    if (lone->launches_left == 0) {
        lone->launches_left = WINDOW;
        lone->host_ns = stfi_host_ns();
        is_timed = stfi_gpu_start_stopwatch(backend, &lone->stopwatch) == STF_OK;
    }
    const stf_status status = backend->ops->launch(backend, executable, job);
    if (status == STF_OK && is_timed && --lone->launches_left == 0) {
        lone->awaits_time = is_timed = stfi_gpu_stop_stopwatch(backend, lone->stopwatch) == STF_OK;
        lone->host_ns = stfi_host_ns() - lone->host_ns;
    }
    if (!is_timed)
        conclude(lone, false, launches);
    return status;
}

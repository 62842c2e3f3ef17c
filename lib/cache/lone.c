#include "lib/cache/lone.h"

#include "lib/ir/launch.h"

/* A stopwatch adds about 1.3 us to a kernel. The margin is for that, and for the rest of a submit.
 */
#define LONG_US 5.4
#define MARGIN_US 2.4

enum {
    HOST_SAMPLES = 8,
    SURELY_LONG_US = 16, /* even if the device was idle, and waited for the launch */
    LEAST_LONG_RUNS = 2,
    MOST_DOUBTS = 8,
    FIRST_WAIT = 4, /* launches before it is timed */
    WAIT = 1024     /* and after each verdict */
};

static bool is_lone(const struct stfi_form *form) {
    const struct stfi_dag *plan = &form->plan;
    size_t count = 0;
    const struct stfi_loop_launch *launch = stfi_launches(plan, &count);
    return form->is_graph && count == 1 && plan->op_count == 1 && plan->ops[0].may_follow &&
           !launch->tiny;
}

void stfi_lone_begin(struct stfi_lone *lone, const struct stfi_form *form) {
    lone->next_timing = is_lone(form) ? FIRST_WAIT : UINT64_MAX;
}

static bool hides_launch(const struct stfi_lone *lone) {
    return lone->device_us >= LONG_US &&
           (lone->host_samples < HOST_SAMPLES || lone->device_us >= lone->host_us + MARGIN_US);
}

void stfi_lone_watch(struct stfi_lone *lone, struct stfi_backend *backend, uint64_t launches) {
    double us = 0;
    bool ready = false;
    const stf_status status = stfi_gpu_read_stopwatch(backend, lone->stopwatch, &ready, &us);
    lone->awaits_time = status == STF_OK && !ready;
    if (lone->awaits_time)
        return;
    lone->device_us = status == STF_OK ? us : 0;
    const bool is_short = !hides_launch(lone);
    const bool is_doubtful = !is_short && !lone->was_queued && us < SURELY_LONG_US;
    if (is_doubtful && lone->doubts < MOST_DOUBTS) {
        lone->next_timing = launches + ((uint64_t)1 << lone->doubts++) - 1;
        return;
    }
    lone->doubts = 0;
    lone->long_runs = is_short || is_doubtful ? 0 : lone->long_runs + 1;
    lone->is_long = lone->long_runs >= LEAST_LONG_RUNS;
    lone->next_timing = launches + (lone->long_runs != 0 && !lone->is_long ? 0 : WAIT);
}

bool stfi_lone_skips_graph(const struct stfi_lone *lone, const struct stfi_form *form,
                           uint64_t launches) {
    return lone->is_long && !stfi_lone_is_due(lone, launches) && is_lone(form);
}

/* The host's time is the least of a few, as a launch may wait for room in the queue. A surely long
 * kernel may have made all of them wait. */
stf_status stfi_lone_launch(struct stfi_lone *lone, struct stfi_backend *backend,
                            const struct stfi_job *job) {
    const bool is_sampled = lone->host_samples < HOST_SAMPLES && lone->device_us < SURELY_LONG_US;
    const uint64_t start = is_sampled ? stfi_host_ns() : 0;
    const stf_status status = backend->ops->run_op(backend, (struct stfi_bound_job){job, NULL}, 0);
    if (is_sampled) {
        const double us = 1e-3 * (double)(stfi_host_ns() - start);
        lone->host_us = lone->host_samples++ == 0 || us < lone->host_us ? us : lone->host_us;
        lone->is_long = hides_launch(lone);
    }
    return status;
}

stf_status stfi_lone_launch_timed(struct stfi_lone *lone, struct stfi_backend *backend,
                                  struct stfi_executable *executable, struct stfi_job *job,
                                  uint64_t launches) {
    lone->next_timing = launches + WAIT; /* in case it cannot be timed */
    const stf_status status =
        stfi_launch_timed(backend, executable, job, &lone->stopwatch, &lone->awaits_time);
    lone->was_queued = lone->awaits_time && stfi_gpu_stopwatch_is_queued(lone->stopwatch);
    return status;
}

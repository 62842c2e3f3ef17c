#include "sweep.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEVER UINT64_MAX

enum source { CUDA_CALLS, CUDA_ALLOCATIONS, HEAP, SYSTEM };

static const struct kind {
    const char *name;
    enum source source;
    bool repeats;
    cudaError_t error;
    stf_status status;
} kinds[FAILURES] = {
#define KIND(failure, ...) [failure] = {#failure, __VA_ARGS__}
    KIND(CUDA_ERROR, CUDA_CALLS, false, cudaErrorUnknown, STF_ERROR_CUDA),
    KIND(CUDA_OUT_OF_MEMORY, CUDA_CALLS, false, cudaErrorMemoryAllocation, STF_ERROR_OUT_OF_MEMORY),
    KIND(HEAP_FAILURE, HEAP, false, cudaSuccess, STF_ERROR_OUT_OF_MEMORY),
    KIND(SYSTEM_FAILURE, SYSTEM, false, cudaSuccess, STF_ERROR_FILE),
    KIND(GROWTH_FAILURE, HEAP, false, cudaSuccess, STF_ERROR_OUT_OF_MEMORY),
    KIND(DEVICE_SHORTAGE, CUDA_ALLOCATIONS, true, cudaErrorMemoryAllocation,
         STF_ERROR_OUT_OF_MEMORY),
    KIND(HEAP_SHORTAGE, HEAP, true, cudaSuccess, STF_ERROR_OUT_OF_MEMORY),
    KIND(DEVICE_EXHAUSTED, CUDA_ALLOCATIONS, true, cudaErrorMemoryAllocation,
         STF_ERROR_OUT_OF_MEMORY),
    KIND(HEAP_EXHAUSTED, HEAP, true, cudaSuccess, STF_ERROR_OUT_OF_MEMORY),
    KIND(CUDA_BROKEN, CUDA_CALLS, true, cudaErrorUnknown, STF_ERROR_CUDA),
    KIND(DEVICE_FAULT, CUDA_CALLS, false, cudaErrorIllegalAddress, STF_ERROR_DEVICE_FAULT),
#undef KIND
};

/* Not on the stack, as a failed assertion jumps out of the sweep. */
static struct trial running;
static struct trial *armed;

static bool fails_now(const char *function) {
    armed->calls++;
    if (armed->calls == armed->nth) {
        armed->fired = true;
        armed->victim = function;
    }
    return armed->calls == armed->nth || (armed->fired && kinds[armed->failure].repeats);
}

static bool takes_memory(const char *function) {
    static const char *const parts[] = {"Alloc", "Malloc",      "Create",       "GraphAdd",
                                        "Load",  "Instantiate", "BeginCapture", "GraphLaunch"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strstr(function, parts[i]))
            return true;
    return false;
}

static cudaError_t judge_call(const char *function) {
    const struct kind *kind = &kinds[armed->failure];
    if ((kind->source == CUDA_ALLOCATIONS && !takes_memory(function)) || !fails_now(function))
        return cudaSuccess;
    if (armed->failure != DEVICE_FAULT)
        return kind->error;
    sim_fault(kind->error);
    return cudaSuccess; /* the simulation knows which calls work after a fault */
}

static bool judge_allocation(void) {
    return fails_now(NULL);
}

bool is_armed_with(enum failure failure) {
    return armed && armed->failure == failure;
}

bool system_call_fails(const char *function) {
    return is_armed_with(SYSTEM_FAILURE) && fails_now(function);
}

void arm(struct trial *trial) {
    armed = trial;
    const enum source source = kinds[trial->failure].source;
    if (source == HEAP)
        heap_fail_allocations_by(judge_allocation);
    else if (source != SYSTEM)
        sim_fail_calls_by(judge_call);
}

bool disarm(struct trial *trial) {
    const bool was_armed = armed == trial;
    (void)sim_stop_failing();
    (void)heap_stop_failing();
    armed = NULL;
    return was_armed;
}

stf_status expected_status(const struct trial *trial) {
    const bool is_lock = trial->victim && strstr(trial->victim, "pthread_");
    return is_lock ? STF_ERROR_OUT_OF_MEMORY : kinds[trial->failure].status;
}

void assert_names_cause(const struct trial *trial, const char *message) {
    const struct kind *kind = &kinds[trial->failure];
    assert_true(trial->fired);
    if (kind->source == HEAP)
        assert_contains(message, "out of host memory");
    else if (kind->source == SYSTEM)
        assert_contains(message, "memory"); /* each fails with ENOMEM */
    else if (trial->failure == DEVICE_FAULT)
        assert_contains(message, "the device has faulted");
    else if (kind->repeats) /* it may have got round the first */
        assert_contains(message, cudaGetErrorName(kind->error));
    else
        assert_contains(message, trial->victim);
}

static void name_running_case(void) {
    if (running.f && running.nth != NEVER)
        print_error("STF_FAULT_KIND=%d STF_FAULT_NTH=%" PRIu64 " (%s, %s)\n", (int)running.failure,
                    running.nth, kinds[running.failure].name,
                    running.victim ? running.victim : "no victim");
}

/* Returns whether the case met its failure. */
static bool run_here(trial_function *run) {
    if (world_setting("STF_FAULT_TRACE", 0) != 0)
        name_running_case();
    run(&running);
    disarm(&running);
    fixture_restart(running.f, running.nth + 1);
    return running.fired;
}

static bool run_in_child(trial_function *run) {
    enum { FIRED = 100, NOT_FIRED };
    int status = 0;
    assert_int_equal(fflush(NULL), 0);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) { /* which must not go on to the next test if it fails */
        assert_int_equal(setenv("CMOCKA_TEST_ABORT", "1", 1), 0);
        const bool fired = run_here(run);
        running.f = NULL;
        exit(fired ? FIRED : NOT_FIRED);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_in_range(WEXITSTATUS(status), FIRED, NOT_FIRED);
    return WEXITSTATUS(status) == FIRED;
}

static struct points sweep_by(bool (*run_case)(trial_function *), struct trial model,
                              unsigned failures, trial_function *run) {
    const uint64_t only_kind = world_setting("STF_FAULT_KIND", FAILURES);
    const uint64_t only_nth = world_setting("STF_FAULT_NTH", 0);
    struct points points = {0};
    for (model.failure = 0; model.failure < FAILURES; model.failure++) {
        bool goes_on =
            failures >> model.failure & 1 && (only_kind == FAILURES || only_kind == model.failure);
        for (model.nth = only_nth ? only_nth : 1; goes_on; model.nth++) {
            running = model;
            fixture_restart(model.f, model.nth);
            const bool fired = run_case(run);
            points.of[model.failure] += fired;
            goes_on = fired && !only_nth;
        }
        points.all += points.of[model.failure];
    }
    running.f = NULL;
    print_message("%" PRIu64 " points of failure\n", points.all);
    return points;
}

struct points sweep(struct fixture *f, unsigned failures, trial_function *run,
                    const void *subject) {
    return sweep_by(run_here, (struct trial){.f = f, .subject = subject}, failures, run);
}

struct points sweep_apart(struct fixture *f, unsigned failures, trial_function *run,
                          const void *subject) {
    return sweep_by(run_in_child, (struct trial){.f = f, .subject = subject}, failures, run);
}

struct points sweep_rehearsed(struct fixture *f, unsigned failures, trial_function *run,
                              const void *subject) {
    running = (struct trial){.f = f, .subject = subject, .nth = NEVER};
    assert_false(run_here(run));
    return sweep(f, failures, run, subject);
}

void end_sweep(void) {
    name_running_case();
    running.f = NULL;
    (void)disarm(&running);
}

int sweep_teardown(void **state) {
    end_sweep();
    return fixture_teardown(state);
}

#include "call.h"

#include "context.h"
#include "stream.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_FUNCTIONS 160

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct shared_state {
    struct {
        const char *function;
        uint64_t calls;
    } counts[MAX_FUNCTIONS];
    struct injection {
        const char *function;
        uint64_t countdown; /* 0: disarmed */
        bool repeats;
        cudaError_t error;
        cudaError_t (*judge)(const char *function);
        const char *victim;
    } injection;
    cudaError_t fault;
    char violation[320];
} shared;

static _Thread_local struct thread_state {
    const char *function; /* the call in progress */
    cudaError_t refusal;  /* what it returns in place of its work's result */
    cudaError_t last_error;
    bool holds_lock;
    bool in_host_node;
} thread;

static void set_locked(bool locked) {
    if ((locked ? pthread_mutex_lock(&lock) : pthread_mutex_unlock(&lock)) != 0)
        abort();
    thread.holds_lock = locked;
}

/* `function` is a __func__, so its address identifies it. */
static void count_call(const char *function) {
    size_t i = 0;
    while (shared.counts[i].function && shared.counts[i].function != function)
        if (++i == MAX_FUNCTIONS)
            abort();
    shared.counts[i].function = function;
    shared.counts[i].calls++;
}

static cudaError_t injected_error(const char *function) {
    struct injection *injection = &shared.injection;
    if (injection->judge) {
        const cudaError_t error = injection->judge(function);
        injection->victim = error != cudaSuccess ? function : injection->victim;
        return error;
    }
    if (injection->countdown == 0 ||
        (injection->function && strcmp(injection->function, function) != 0) ||
        --injection->countdown != 0)
        return cudaSuccess;
    injection->countdown = injection->repeats;
    injection->victim = function;
    return injection->error;
}

static cudaError_t standing_error(enum sim_call_kind kind) {
    if (sim_settings()->no_driver || sim_settings()->driver_version / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    if (sim_settings()->device_count == 0)
        return cudaErrorNoDevice;
    if (sim_settings()->shut_down)
        return cudaErrorCudartUnloading;
    return kind >= SIM_CALL_QUERY ? cudaSuccess : shared.fault;
}

static bool is_drivers(const char *function) {
    return strncmp(function, "cu", 2) == 0 && strncmp(function, "cuda", 4) != 0;
}

bool sim_enter(const char *function, enum sim_call_kind kind) {
    if (thread.in_host_node) {
        sim_violate(cudaErrorNotPermitted, "a host node called %s", function);
        return false;
    }
    set_locked(true);
    if (kind != SIM_CALL_UNSEEN)
        count_call(function);
    thread.function = function;
    thread.refusal = standing_error(kind);
    if (thread.refusal == cudaSuccess && kind < SIM_CALL_QUERY && !is_drivers(function))
        thread.refusal = sim_context_attach();
    if (thread.refusal != cudaSuccess || kind == SIM_CALL_UNSEEN)
        return thread.refusal == cudaSuccess;
    thread.refusal = injected_error(function);
    if (standing_error(kind) != cudaSuccess) { /* a judge has faulted the device */
        thread.refusal = standing_error(kind);
        return false;
    }
    return thread.refusal == cudaSuccess || kind == SIM_CALL_FINAL;
}

cudaError_t sim_leave(cudaError_t result) {
    if (thread.in_host_node)
        return cudaErrorNotPermitted;
    if (thread.refusal != cudaSuccess)
        result = thread.refusal;
    if (result != cudaSuccess && result != cudaErrorNotReady && !is_drivers(thread.function))
        thread.last_error = result;
    sim_run_early();
    set_locked(false);
    return result;
}

bool sim_call_is_doomed(void) {
    return thread.refusal != cudaSuccess;
}

void sim_call_host(cudaHostFn_t function, void *user) {
    thread.in_host_node = true;
    function(user);
    thread.in_host_node = false;
}

void sim_yield(void) {
    set_locked(false);
    (void)nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL); /* waking early is harmless */
    set_locked(true);
}

void sim_reset_calls(void) {
    /* cmocka jumps out of a test that fails or crashes, even from the middle of a call. */
    if (thread.holds_lock)
        set_locked(false);
    thread = (struct thread_state){0};
    shared = (struct shared_state){0};
}

cudaError_t sim_violate(cudaError_t error, const char *format, ...) {
    if (sim_violation())
        return error;
    char rule[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(rule, sizeof rule, format, args);
    va_end(args);
    (void)snprintf(shared.violation, sizeof shared.violation, "%s (during %s)", rule,
                   thread.function ? thread.function : "no call");
    return error;
}

const char *sim_violation(void) {
    return shared.violation[0] ? shared.violation : NULL;
}

void sim_clear_violation(void) {
    shared.violation[0] = '\0';
}

uint64_t sim_calls(const char *function) {
    uint64_t calls = 0;
    for (size_t i = 0; i < MAX_FUNCTIONS && shared.counts[i].function; i++)
        if (!function || strcmp(function, shared.counts[i].function) == 0)
            calls += shared.counts[i].calls;
    return calls;
}

void sim_fail_call(const char *function, uint64_t nth, cudaError_t error) {
    shared.injection = (struct injection){.function = function, .countdown = nth, .error = error};
}

void sim_fail_calls(const char *function, cudaError_t error) {
    sim_fail_call(function, 1, error);
    shared.injection.repeats = true;
}

void sim_fail_calls_by(cudaError_t (*judge)(const char *function)) {
    shared.injection = (struct injection){.judge = judge};
}

const char *sim_stop_failing(void) {
    const char *victim = shared.injection.victim;
    shared.injection = (struct injection){0};
    return victim;
}

void sim_fault(cudaError_t error) {
    if (shared.fault == cudaSuccess)
        shared.fault = error;
}

bool sim_has_faulted(void) {
    return shared.fault != cudaSuccess;
}

cudaError_t sim_fault_status(void) {
    return shared.fault;
}

cudaError_t cudaPeekAtLastError(void) {
    return thread.last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = thread.last_error;
    if (error != shared.fault)
        thread.last_error = cudaSuccess;
    return error;
}

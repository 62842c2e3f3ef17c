/* Runs a trial with its first call failing, then with its second, until it has no more calls. Each
 * run starts from a reset, and must leak nothing and break none of CUDA's rules.
 *
 * STF_FAULT_KIND and STF_FAULT_NTH run only the case that a failed test has named; a check of how
 * many cases there were may then fail. With STF_FAULT_TRACE=1 each case is named before it runs. */
#ifndef STF_TESTS_FAULTS_SWEEP_H
#define STF_TESTS_FAULTS_SWEEP_H

#include "support/fixture.h"

enum failure {
    /* The nth CUDA call fails, or the nth allocation, or the nth call that system.c diverts. */
    CUDA_ERROR,
    CUDA_OUT_OF_MEMORY,
    HEAP_FAILURE,
    SYSTEM_FAILURE,
    GROWTH_FAILURE, /* a HEAP_FAILURE with many more allocations; see growth.c */

    /* So do all after it. A shortage is meant to be ended by disarming at its first report. Of
     * CUDA's calls these count and fail only those that take memory. */
    DEVICE_SHORTAGE,
    HEAP_SHORTAGE,
    DEVICE_EXHAUSTED,
    HEAP_EXHAUSTED,

    CUDA_BROKEN,  /* every CUDA call fails from the nth on, with an error that is not a fault */
    DEVICE_FAULT, /* the device faults just before the nth CUDA call */
    FAILURES
};

/* Sets of failures. */
enum {
    SINGLE_FAILURES = 1 << CUDA_ERROR | 1 << CUDA_OUT_OF_MEMORY | 1 << HEAP_FAILURE,
    LASTING_FAILURES =
        1 << DEVICE_EXHAUSTED | 1 << HEAP_EXHAUSTED | 1 << CUDA_BROKEN | 1 << DEVICE_FAULT,
    ALL_FAILURES = (1 << FAILURES) - 1
};

struct trial {
    struct fixture *f;
    const void *subject; /* as given to sweep */
    enum failure failure;
    uint64_t nth;

    uint64_t calls; /* counted while it was armed */
    bool fired;
    const char *victim; /* the first function that was made to fail, unless that was malloc */
};

typedef void trial_function(struct trial *trial);

/* How many cases met their failure. */
struct points {
    uint64_t of[FAILURES];
    uint64_t all;
};

struct points sweep(struct fixture *f, unsigned failures, trial_function *run, const void *subject);

/* The same, with each case in a child process, for what a process does only once. */
struct points sweep_apart(struct fixture *f, unsigned failures, trial_function *run,
                          const void *subject);

/* The same, after a run with no failure. A process compiles a loop once, and if it did that in a
 * sweep, the later calls would change their numbers and some be passed over. */
struct points sweep_rehearsed(struct fixture *f, unsigned failures, trial_function *run,
                              const void *subject);

/* A bare test that, if it fails, names the case. */
#define SWEEP_TEST(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, fixture_setup_bare, sweep_teardown)
int sweep_teardown(void **state);
void end_sweep(void); /* its part besides the fixture's */

/* Only calls between these two count. Arming again goes on counting. Disarming returns whether it
 * was armed. */
void arm(struct trial *trial);
bool disarm(struct trial *trial);

/* What the library is to make of the failure, if it reports it. */
stf_status expected_status(const struct trial *trial);

/* The failure has happened, and the message says which. */
void assert_names_cause(const struct trial *trial, const char *message);

/* Declares real_NAME and diverted_NAME, for a function that meson.build has the linker wrap. */
#define DECLARE_DIVERSION(type, name, params)                                                      \
    type real_##name params __asm__("__real_" #name);                                              \
    type diverted_##name params __asm__("__wrap_" #name)

bool is_armed_with(enum failure failure);

/* For system.c: counts a call, and says whether it is to fail. */
bool system_call_fails(const char *function);

#endif

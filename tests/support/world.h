/* Where a suite is running. Each is built twice, with TEST_SIM defined as 1 and as 0:
 *
 *     NAME_sim [PATTERN]        the engine on the simulated runtime
 *     NAME_real host [PATTERN]  libstf on its host back end; CUDA calls may not work
 *     NAME_real gpu [PATTERN]   libstf on a GPU; exits with 77, for "skipped", if there is none
 *
 * PATTERN selects tests by name, with * and ?; !PATTERN selects the others.
 * STF_TEST_SEED changes the simulation's seed.
 * STF_TEST_STREAM=1 makes the stream back end the default in place of the graph back end. */
#ifndef STF_TESTS_SUPPORT_WORLD_H
#define STF_TESTS_SUPPORT_WORLD_H

#include <cuda_runtime_api.h>
#include <stf/stf.h>

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum world { WORLD_SIM, WORLD_HOST, WORLD_GPU };

enum world world(void);
const char *world_name(void);

/* The back end that contexts use by default. */
stf_backend world_backend(void);

/* Whether CUDA calls work. */
static inline bool world_has_cuda(void) {
    return world() != WORLD_HOST;
}

/* Skips the calling test on the host back end. */
void require_cuda(void);

/* Skips the calling test unless the graph back end is the default. */
void require_graphs(void);

/* A number from the environment, or `fallback` if the variable is not set. */
uint64_t world_setting(const char *variable, uint64_t fallback);

/* Reads the command line. Returns 0, or the status to exit with. */
int world_enter(int argc, char **argv);

/* All of a suite's main function, after its array of tests. */
#define RUN_SUITE(argc, argv, tests)                                                               \
    do {                                                                                           \
        int refusal_ = world_enter((argc), (argv));                                                \
        if (refusal_ != 0)                                                                         \
            return refusal_;                                                                       \
        return cmocka_run_group_tests_name(world_name(), tests, NULL, NULL) != 0;                  \
    } while (0)

#endif

/* All that a suite includes. A suite looks like this, and is registered in a meson.build:
 *
 *     #include "support/fixture.h"
 *
 *     static void fill_sets_a_scalar(void **state) {
 *         struct fixture *f = *state;
 *         stf_data x = stf_data_scalar(f->ctx, sizeof(int));
 *         int value = 0;
 *         assert_ok(f->ctx, stf_fill(f->ctx, x, stf_value(int, 7)));
 *         assert_ok(f->ctx, stf_data_read(f->ctx, x, &value, sizeof value));
 *         assert_int_equal(value, 7);
 *     }
 *
 *     int main(int argc, char **argv) {
 *         const struct CMUnitTest tests[] = {TEST(fill_sets_a_scalar)};
 *         RUN_SUITE(argc, argv, tests);
 *     }
 *
 * Code that steers the simulation goes under `#if TEST_SIM`, or in a suite that runs only there. */
#ifndef STF_TESTS_SUPPORT_FIXTURE_H
#define STF_TESTS_SUPPORT_FIXTURE_H

#include "gate.h"
#include "kernels.h"
#include "launch.h"
#include "world.h"

#if TEST_SIM
#include "sim/heap.h"
#include "sim/sim.h"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define FIXTURE_MAX_OBJECTS 16

struct fixture_buffer;

struct fixture {
    /* Destroying it at teardown must succeed, unless the device has faulted. That writes wrapped
     * data back, so memory that is still wrapped then must not be on the test's stack: take it
     * from fixture_alloc. */
    stf_context *ctx;

    struct gate gate;

    struct fixture_buffer *buffers;
    cudaStream_t streams[FIXTURE_MAX_OBJECTS];
    cudaEvent_t events[FIXTURE_MAX_OBJECTS];
    size_t stream_count, event_count;
    int64_t heap_blocks; /* at setup */
};

/* A test whose state is a fixture with a default context, or with none yet. On the simulated
 * runtime each test starts from a reset, and its teardown fails it for a violation of CUDA's
 * rules, a leaked CUDA object or a leaked heap block. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, fixture_setup, fixture_teardown)
#define BARE_TEST(function)                                                                        \
    cmocka_unit_test_setup_teardown(function, fixture_setup_bare, fixture_teardown)

int fixture_setup(void **state);
int fixture_setup_bare(void **state);
int fixture_teardown(void **state);

/* Creates f->ctx, after destroying the one there was. Both must succeed. `params` may be NULL. */
stf_context *fixture_create_context(struct fixture *f, const stf_context_params *params);

/* Destroys f->ctx and sets it to NULL. */
stf_status fixture_destroy_context(struct fixture *f);

/* For a test that runs many cases: the teardown's checks, and then a bare setup with this seed. */
void fixture_restart(struct fixture *f, uint64_t seed);

enum memory_kind { MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED, MEMORY_KINDS };

/* Zeroed memory that the teardown frees, after it has destroyed the context. Without CUDA, pinned
 * memory is pageable, and asking for the other two kinds skips the test. */
void *fixture_alloc(struct fixture *f, enum memory_kind kind, size_t size);

/* A new non-blocking stream, or event, that the teardown destroys after the context. Without CUDA
 * these skip the test. */
cudaStream_t fixture_stream(struct fixture *f);
cudaEvent_t fixture_event(struct fixture *f);

/* For a test that has broken one of CUDA's rules on purpose, as by a bad launch: clears CUDA's last
 * error, and keeps the simulation's record of it from failing the teardown. */
void forgive_cuda_mistake(void);

/* Copies between any kinds of memory, and waits for that. It does not wait for a context that has
 * its own stream. */
void copy_memory(void *target, const void *source, size_t size);

stf_counters counters_of(stf_context *ctx);

/* stf_run at the host place, with its status. */
#define run_on_host(ctx, ...) leave_host((ctx), (enter_host(ctx), stf_run(ctx, __VA_ARGS__)))
void enter_host(stf_context *ctx);
stf_status leave_host(stf_context *ctx, stf_status status);

/* On a mismatch these show the context's message. `ctx` may be NULL. */
#define assert_ok(ctx, call) assert_status(ctx, call, STF_OK)
#define assert_status(ctx, call, expected)                                                         \
    check_status((ctx), (call), (expected), #call, __FILE__, __LINE__)

/* The context's latest message holds the text. */
#define assert_message(ctx, text) assert_contains(stf_error_message(ctx), text)
#define assert_contains(whole, part) check_contains((whole), (part), __FILE__, __LINE__)

#define assert_cuda(call) check_cuda((call), #call, __FILE__, __LINE__)

void check_status(const stf_context *ctx, stf_status status, stf_status expected, const char *call,
                  const char *file, int line);
void check_contains(const char *whole, const char *part, const char *file, int line);
void check_cuda(cudaError_t error, const char *call, const char *file, int line);

#endif

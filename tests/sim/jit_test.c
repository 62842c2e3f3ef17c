/* The simulation must notice mistakes in generated kernels. These kernels make them. */
#include "support/fixture.h"

#include "graph/jit/compile.h"

#include <stdio.h>

enum { BLOCKS = 4, THREADS = 64, WORDS = BLOCKS * THREADS };

/* Each kernel takes this. `words` is device memory, and starts as 0. */
struct args {
    unsigned mode;
    unsigned *words;
};

struct result {
    cudaError_t error;
    unsigned words[WORDS];
};

static const void *load(const char *body) {
    char text[2048];
    snprintf(text, sizeof text,
             "struct args { unsigned mode, *words; };\n"
             "extern \"C\" __global__ void __launch_bounds__(%d) probe(args a) {\n"
             "const unsigned thread = threadIdx.x, rank = blockIdx.x * blockDim.x + thread;\n%s }",
             THREADS, body);
    struct stfi_error error = {0};
    const struct stfi_program program = {.text = text, .kernel = "probe"};
    const void *kernel = NULL;
    if (stfi_program_load(&program, 90, &kernel, &error) != STF_OK)
        fail_msg("%s", error.message);
    return kernel;
}

static struct result run(const void *kernel, unsigned mode, bool cooperative) {
    struct result result = {0};
    struct args args = {mode, NULL};
    cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeCooperative};
    attribute.val.cooperative = cooperative;
    const cudaLaunchConfig_t config = {{BLOCKS, 1, 1}, {THREADS, 1, 1}, 4, NULL, &attribute, 1};
    assert_cuda(cudaMalloc((void **)&args.words, sizeof result.words));
    assert_cuda(cudaMemset(args.words, 0, sizeof result.words));
    assert_cuda(cudaLaunchKernelExC(&config, kernel, (void *[]){&args}));
    result.error = cudaMemcpy(result.words, args.words, sizeof result.words, cudaMemcpyDefault);
    assert_int_equal(cudaFree(args.words), result.error);
    return result;
}

static unsigned count_equal(struct result result, unsigned value) {
    unsigned count = 0;
    assert_cuda(result.error);
    for (size_t i = 0; i < WORDS; i++)
        count += result.words[i] == value;
    return count;
}

static void expect_deadlock(struct result result, const char *text) {
    assert_int_equal(result.error, cudaErrorLaunchFailure);
    assert_contains(sim_violation(), "kernel probe is deadlocked");
    assert_contains(sim_violation(), text);
    sim_reset(1);
}

static void blocks_run_in_any_order(void **state) {
    (void)state;
    const void *kernel = load("if (thread == 0) a.words[++a.words[0]] = blockIdx.x;");
    unsigned firsts = 0;
    for (int i = 0; i < 50; i++) {
        const struct result result = run(kernel, 0, false);
        assert_int_equal(result.words[0], BLOCKS);
        firsts |= 1U << result.words[1];
    }
    assert_int_equal(firsts, (1U << BLOCKS) - 1);
}

/* The fence lets other blocks in between the stores and the loads. */
static const char sharing[] = "__shared__ unsigned ranks[64], unwritten;\n"
                              "extern __shared__ unsigned number[];\n"
                              "ranks[thread] = rank;\n"
                              "if (thread == 0) *number = blockIdx.x;\n"
                              "if (a.mode) { __threadfence(); __syncthreads(); }\n"
                              "a.words[rank] = ranks[thread ^ 32] == (rank ^ 32) &&\n"
                              "                *number == blockIdx.x && unwritten == 0xDBDBDBDB;";

static void shared_memory_is_a_blocks_own_and_needs_a_barrier(void **state) {
    (void)state;
    for (int i = 0; i < 10; i++) {
        assert_int_equal(count_equal(run(load(sharing), 1, true), 1), WORDS);
        assert_in_range(count_equal(run(load(sharing), 0, true), 1), 0, WORDS / 2);
    }
}

static void a_kernel_reports_its_limits_and_parameters(void **state) {
    (void)state;
    struct cudaFuncAttributes attributes;
    size_t offset = 0;
    size_t size = 0;
    int blocks = 0;
    const void *kernel = load(sharing);
    assert_cuda(cudaFuncGetAttributes(&attributes, kernel));
    assert_int_equal(attributes.maxThreadsPerBlock, THREADS);
    assert_int_equal(attributes.sharedSizeBytes, 65 * sizeof(unsigned));
    assert_cuda(cudaFuncGetParamInfo(kernel, 0, &offset, &size));
    assert_int_equal(size, sizeof(struct args));
    sim_settings()->generated_blocks = 3;
    assert_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, THREADS, 0));
    assert_int_equal(blocks, 3);
}

/* The first two words are the barrier's, and the third counts the threads that have begun. */
static const char meeting[] = "atomicAdd(&a.words[2], 1);\n"
                              "if (a.mode) stf_::stf_sync_grid_(a.words);\n"
                              "if (rank > 2) a.words[rank] = a.words[2];";

static void a_grid_needs_its_barrier_and_that_a_cooperative_launch(void **state) {
    (void)state;
    for (int i = 0; i < 10; i++) {
        assert_int_equal(count_equal(run(load(meeting), 1, true), WORDS), WORDS - 2);
        assert_in_range(count_equal(run(load(meeting), 0, true), WORDS), 1, THREADS + 1);
    }
    expect_deadlock(run(load(meeting), 1, false), "spin");
}

static void lanes_exchange_values_and_must_all_come(void **state) {
    (void)state;
    const void *kernel =
        load("if (a.mode && thread == 5) __syncthreads();\n"
             "const unsigned lane = thread % 32;\n"
             "bool right = __shfl_down_sync(~0U, rank, 3) == (lane < 29 ? rank + 3 : rank);\n"
             "right &= __shfl_up_sync(~0U, rank, 2, 8) == (lane % 8 >= 2 ? rank - 2 : rank);\n"
             "right &= __shfl_xor_sync(~0U, 0.5 * rank, 5) == 0.5 * (rank ^ 5);\n"
             "right &= __shfl_sync(0xFFFFU << (lane & 16), rank, 1, 16) == rank / 16 * 16 + 1;\n"
             "right &= __ballot_sync(~0U, lane < 4) == 15;\n"
             "right &= __syncthreads_count(thread % 2) == 32;\n"
             "a.words[rank] = right;");
    assert_int_equal(count_equal(run(kernel, 0, false), 1), WORDS);
    expect_deadlock(run(kernel, 1, false), "different barriers");
}

static void an_atomic_on_local_memory_is_a_fault(void **state) {
    (void)state;
    const void *kernel = load("__shared__ unsigned shared;\n"
                              "unsigned own = 0;\n"
                              "atomicAdd(a.mode ? &own : &shared, 1);\n"
                              "atomicAdd(&a.words[rank], __isLocal(&own) && !__isLocal(&shared));");
    assert_int_equal(count_equal(run(kernel, 0, false), 1), WORDS);
    assert_int_equal(run(kernel, 1, false).error, cudaErrorLaunchFailure);
    assert_contains(sim_violation(), "an atomic on a thread's local memory");
    sim_reset(1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(blocks_run_in_any_order),
        BARE_TEST(shared_memory_is_a_blocks_own_and_needs_a_barrier),
        BARE_TEST(a_kernel_reports_its_limits_and_parameters),
        BARE_TEST(a_grid_needs_its_barrier_and_that_a_cooperative_launch),
        BARE_TEST(lanes_exchange_values_and_must_all_come),
        BARE_TEST(an_atomic_on_local_memory_is_a_fault),
    };
    RUN_SUITE(argc, argv, tests);
}

/* What tasks do. Each runs a mix: once, or in a stream task as several kernels. */
#ifndef STF_TESTS_RANDOM_WORK_H
#define STF_TESTS_RANDOM_WORK_H

#include "support/fixture.h"
#include "support/mix.h"

/* Host tasks are told from kernels by an empty launch shape. */
#define HOST_IDENTITY(flavour) mix_identity((flavour), 0, 0, 0)

enum work_style {
    WORK_ONE_KERNEL,
    WORK_CHAIN,
    WORK_FORKS,
    WORK_ALLOCATES,
    WORK_IDLES,
    WORK_STYLES, /* that are drawn */
    WORK_LONG = WORK_STYLES,
    WORK_COPIES, /* a chain that starts by copying its first datum to its second, which is scratch
                  */
    WORK_FAILS   /* on a device; its host version works */
};

/* A stream task's value. It has no padding, so equal tasks have equal bytes. */
struct work {
    struct mix mix;   /* the library gets it without layouts, which the views must supply */
    uint32_t capture; /* an stf_capture */
    uint32_t style;
    uint32_t restless; /* the salt and the tide choose the style instead */
    uint32_t may_idle; /* it has not promised to overwrite anything */
};

/* What stream tasks use without the library's knowledge. */
extern struct surroundings {
    uint64_t tide; /* changes the work of those that are not pure */
    cudaStream_t side_stream;
    cudaEvent_t event;
} surroundings;

stf_function mix_kernel(unsigned flavour, size_t data_count);

/* Runs a mix as one block of threads, on a stream or here. */
cudaError_t mix_issue(const struct mix *mix, unsigned flavour, unsigned threads,
                      unsigned char **data, size_t count, cudaStream_t stream);
void mix_here(const struct mix *mix, unsigned flavour, unsigned threads, unsigned char *const *data,
              size_t count);

/* The same for a stream task's work. `data` has room for MIX_MAX_OPERANDS pointers. */
cudaError_t work_issue(const struct work *work, unsigned flavour, unsigned char **data,
                       size_t count, cudaStream_t stream);
void work_here(const struct work *work, unsigned flavour, unsigned char **data, size_t count);

/* The functions that the library calls, by flavour. The first argument of each is a value: a struct
 * mix for a host task, and a struct work for the others. */
extern const stf_host_function host_tasks[2], stream_tasks[2], stream_tasks_on_host[2];

/* Like host_tasks[0], but its views may have other strides than the mix's layouts. */
int background_task(const stf_host_call *call);

#endif

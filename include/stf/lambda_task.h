/* The library's side of stf/lambda.cuh. Private. */
#ifndef STF_LAMBDA_TASK_H
#define STF_LAMBDA_TASK_H

#include <stf/box.h>
#include <stf/kernel.h>

STF_BEGIN_C_

/* The datum that a reduction's result goes to. */
typedef struct stf_lambda_result_ {
    stf_data data;
    size_t size;
    stf_type type;
    unsigned position; /* among the arguments after the lambda, from 0 */
} stf_lambda_result_;

typedef struct stf_lambda_ {
    const stf_box *box;
    const stf_lambda_result_ *results;
    size_t result_count;

    /* For a lambda with a host version. On the host, nvcc's object for it points to captures on the
     * heap, so its bytes work only as long as the object lives. `copy` makes another object, or
     * returns NULL when out of memory. */
    void *(*copy)(const void *body);
    void (*destroy)(void *copy);

    uint64_t reserved[4];
} stf_lambda_;

/* Checks the box and the results, and records the kernel. args[1] is the lambda, as made by
 * stf_value_bytes. If the task is to run on the host, the call points that argument to a copy,
 * which the context keeps for as long as the task may run. */
STF_API stf_status stf_record_lambda_(stf_context *ctx, const stf_kernel_params *params,
                                      const stf_lambda_ *lambda, stf_arg *args, size_t arg_count);

STF_END_C_

#endif

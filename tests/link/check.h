/* Runs one way of naming the axpy kernel through a miss and several patched hits. */
#ifndef STF_TESTS_LINK_CHECK_H
#define STF_TESTS_LINK_CHECK_H

#include <stf/stf.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef stf_status (*axpy_recorder)(stf_context *ctx, size_t n, int a, stf_data x, stf_data y);

/* Prints the outcome, and returns whether the results were right. */
bool check_axpy(const char *name, axpy_recorder record);

#ifdef __cplusplus
}
#endif

#endif

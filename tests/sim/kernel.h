/* Kernels: their handles, attributes and launch rules. */
#ifndef STF_TESTS_SIM_KERNEL_H
#define STF_TESTS_SIM_KERNEL_H

#include "action.h"
#include "jit/module.h"

/* A new cudaKernel_t, for one of the engine's own kernels. Its handle outlives resets. */
void *sim_kernel_open(const struct sim_stub *stub);

/* The same for a generated kernel. */
void *sim_kernel_open_generated(struct sim_module *module);

/* The cudaKernel_t behind a CUfunction of the current context, or NULL. */
void *sim_kernel_of_function(const void *handle);

/* Checks a launch on `device`, and copies its arguments. */
cudaError_t sim_kernel_action(struct sim_action **action, const struct cudaKernelNodeParams *params,
                              int device);

/* The action must not be shared yet. */
cudaError_t sim_kernel_set_attribute(struct sim_action *action, cudaLaunchAttributeID attribute,
                                     const cudaLaunchAttributeValue *value);

cudaError_t sim_kernel_get_attribute(const struct sim_action *action,
                                     cudaLaunchAttributeID attribute,
                                     cudaLaunchAttributeValue *value);

/* Whether it uses dynamic parallelism. */
bool sim_kernel_is_dynamic(const struct sim_action *action);

/* Whether a cooperative grid fits so many multiprocessors. Any other does. */
bool sim_kernel_fits(const struct sim_action *action, int multiprocessors);

/* Whether the grid suits the cooperative and cluster attributes. */
cudaError_t sim_kernel_check_attributes(const struct sim_action *action);

/* Empty once its library is unloaded. */
const char *sim_kernel_name(const struct sim_action *action);

void sim_kernel_run(const struct sim_action *action);
void sim_reset_kernels(void);

#endif

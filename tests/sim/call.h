/* What every simulated CUDA call goes through: the lock, counting, injected failures, sticky
 * faults and the last error. */
#ifndef STF_TESTS_SIM_CALL_H
#define STF_TESTS_SIM_CALL_H

#include "sim.h"

enum sim_call_kind {
    SIM_CALL_PLAIN,
    SIM_CALL_FINAL, /* takes effect even when it is made to fail */
    SIM_CALL_QUERY, /* works after a device fault, and needs no context */
    SIM_CALL_UNSEEN /* the same, and is neither counted nor made to fail, as CUDA's cannot */
};

/* The body of a CUDA function. `work` yields a cudaError_t, and is evaluated under the lock unless
 * the call is refused. */
#define SIM_CALL_AS(kind, work) sim_leave(sim_enter(__func__, (kind)) ? (work) : cudaSuccess)
#define SIM_CALL(work) SIM_CALL_AS(SIM_CALL_PLAIN, work)
#define SIM_FINAL_CALL(work) SIM_CALL_AS(SIM_CALL_FINAL, work)
#define SIM_QUERY_CALL(work) SIM_CALL_AS(SIM_CALL_QUERY, work)

bool sim_enter(const char *function, enum sim_call_kind kind);
cudaError_t sim_leave(cudaError_t result);

/* Whether the final call in progress has been made to fail. */
bool sim_call_is_doomed(void);

/* Records a violation and returns `error`. */
cudaError_t sim_violate(cudaError_t error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The sticky error, or cudaSuccess. */
cudaError_t sim_fault_status(void);

/* Runs a host node's function, with CUDA calls forbidden. */
void sim_call_host(cudaHostFn_t function, void *user);

/* Sleeps briefly with the lock released. */
void sim_yield(void);

void sim_reset_calls(void);

#endif

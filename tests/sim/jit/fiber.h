/* Functions that can be suspended, each on a stack of its own. One runs at a time.
 *
 * AddressSanitizer is not told of the switches. That is sound as long as the code on a fiber has no
 * variables on the stack for it to guard, so programs are compiled without that check. */
#ifndef STF_TESTS_SIM_JIT_FIBER_H
#define STF_TESTS_SIM_JIT_FIBER_H

struct sim_fiber;

/* The function starts at the first resume. It must not return. */
struct sim_fiber *sim_fiber_new(void (*function)(void));

/* Returns when the fiber suspends itself. */
void sim_fiber_resume(struct sim_fiber *fiber);
void sim_fiber_suspend(void);

/* Abandons the function wherever it is. */
void sim_fiber_free(struct sim_fiber *fiber);

#endif

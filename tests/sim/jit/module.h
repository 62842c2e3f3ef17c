/* What a compiled program and the simulated runtime know of each other. Both include this, the
 * program as C++ without any standard header. */
#ifndef STF_TESTS_SIM_JIT_MODULE_H
#define STF_TESTS_SIM_JIT_MODULE_H

struct sim_xyz {
    unsigned x, y, z;
};

/* What the threads of a block have in common. */
struct sim_place {
    struct sim_xyz index, size, grid;
    unsigned char *static_shared, *dynamic_shared;
};

/* Why a thread has handed control back. */
enum sim_stop {
    SIM_STOP_EXIT,
    SIM_STOP_PAUSE,
    SIM_STOP_BLOCK,
    SIM_STOP_WARP,
    SIM_STOP_LOCAL_ATOMIC /* a fault */
};

struct sim_thread {
    struct sim_xyz index;
    unsigned lane;
    const struct sim_place *place;
    const void *stack_top; /* its local memory lies below this */

    /* Set by the thread before it stops. A value other than 0 is also a vote. */
    enum sim_stop stop;
    unsigned mask, source_lane;
    unsigned long value;

    /* Set for it before it goes on. */
    unsigned long received;
    unsigned votes; /* from a block their number, and from a warp their lanes */
};

struct sim_module_param {
    unsigned long size, alignment;
    int is_pointer;
};

/* Each program exports one, as sim_module_. */
struct sim_module {
    const char *name;
    unsigned max_threads; /* 0: no launch bounds */
    unsigned long static_shared_bytes;
    const struct sim_module_param *params;
    unsigned long param_count;
    void (*run_thread)(void *const *args); /* which are aligned */

    /* Set by the runtime. */
    struct sim_thread *thread;
    void (*suspend)(void);
};

#endif

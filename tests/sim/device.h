/* The simulated devices: their limits, which one is current, and how full each is. */
#ifndef STF_TESTS_SIM_DEVICE_H
#define STF_TESTS_SIM_DEVICE_H

#include "sim.h"

enum {
    SIM_MULTIPROCESSORS = 8,
    SIM_BLOCKS_PER_MULTIPROCESSOR = 32,
    SIM_THREADS_PER_MULTIPROCESSOR = 2048,
    SIM_THREADS_PER_BLOCK = 1024,
    SIM_MAX_BLOCK_Z = 64,
    SIM_MAX_GRID_YZ = 65535,
    SIM_MAX_CLUSTER = 8,
    SIM_SHARED_BYTES = 48 * 1024,
    SIM_SHARED_BYTES_OPT_IN = 227 * 1024,
    SIM_GREATEST_PRIORITY = -5
};

int sim_current_device(void);
bool sim_is_device(int device);

/* False for a device and itself, as in CUDA. */
bool sim_are_peers(int a, int b);

/* Takes from a device's memory; false if too little is left. */
bool sim_device_charge(int device, size_t bytes);
void sim_device_refund(int device, size_t bytes);

/* Graphs share what their mem-alloc nodes need, and the device keeps it until a trim. */
bool sim_device_reserve_for_graph(int device, size_t bytes);

/* A graph's allocation that has not been freed yet is not shared. */
void sim_device_hold_graph_bytes(int device, size_t bytes);
void sim_device_share_graph_bytes(int device, size_t bytes);

void sim_device_usage(struct sim_usage *usage);
void sim_reset_devices(void);

#endif

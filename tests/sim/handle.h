/* Handles are numbers that are never used twice, so a stale or made-up one is always noticed. */
#ifndef STF_TESTS_SIM_HANDLE_H
#define STF_TESTS_SIM_HANDLE_H

#include <stddef.h>
#include <stdint.h>

enum sim_object {
    SIM_STREAM,
    SIM_EVENT,
    SIM_POOL,
    SIM_LIBRARY,
    SIM_KERNEL,
    SIM_FUNCTION,
    SIM_GRAPH,
    SIM_EXECUTABLE,
    SIM_CONDITION,
    SIM_OBJECT_KINDS
};

/* Takes the object. `dispose` gets it when the handle is closed, or at a reset; it may be NULL. */
void *sim_handle_open(enum sim_object kind, void *object, void (*dispose)(void *));

/* For what the engine keeps until the process ends: it outlives resets, and is not counted. */
void *sim_handle_open_lasting(enum sim_object kind, void *object, void (*dispose)(void *));

void sim_handle_close(const void *handle);

/* NULL unless the handle is open and of that kind. `get` also records a violation then. */
void *sim_handle_find(enum sim_object kind, const void *handle);
void *sim_handle_get(enum sim_object kind, const void *handle);

/* A handle for a numbered part of an object, such as a graph's node. */
void *sim_handle_of_part(const void *whole, size_t part);
const void *sim_handle_whole(const void *part);

/* The part's number, or SIZE_MAX if it is no part of `whole`. */
size_t sim_handle_part(const void *whole, const void *handle);

/* Closes the streams, events, graphs and executables that were made while it was current. */
void sim_close_handles_of(const void *context);

size_t sim_handle_count(enum sim_object kind);
void sim_reset_handles(void);

/* For values that have the type of a pointer and are never dereferenced. */
static inline void *sim_pointer(uintptr_t value) {
    return (void *)value;
}

#endif

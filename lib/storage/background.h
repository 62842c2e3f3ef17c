/* Background tasks. An errand is one of them, with copies of its arguments. Its epoch copies each
 * datum to a snapshot on the device, which is quick. The background queue brings those to pinned
 * memory beside later epochs, and a thread that calls no CUDA function then runs the task.
 *
 * All here is called by the context's thread. What may wait or free is called between the back
 * end's enter and leave. */
#ifndef STF_LIB_STORAGE_BACKGROUND_H
#define STF_LIB_STORAGE_BACKGROUND_H

#include "lib/storage/storage.h"

struct stfi_background;

struct stfi_errand_arg {
    stf_data snapshot; /* null for a value, and for an empty datum */
    void *pinned;
    size_t size;
};

/* Its views, arguments, label and values follow it. */
struct stfi_errand {
    stf_host_function function;
    struct stfi_name name;
    const char *label;
    stf_view *views;
    struct stfi_errand_arg *args;
    size_t arg_count;
    size_t bytes; /* that count against the bound */

    struct stfi_errand *next;
    struct CUevent_st *event;
    uint64_t serial;
    uint64_t arrival; /* its number among those whose copies were queued; or 0 if that failed */
    uint64_t losses;  /* the back end's, when it was launched */
};

stf_status stfi_background_create(struct stfi_storage *storage,
                                  struct stfi_background **background);

/* Takes over an errand, which was allocated as one block, for the pending epoch. */
void stfi_background_add(struct stfi_background *background, struct stfi_errand *errand);

/* The pending epoch has been launched, or has failed and been settled. A failure to queue an
 * errand's copies is reported as the task's. */
void stfi_background_end_epoch(struct stfi_background *background, bool has_run);

struct stfi_background_load {
    size_t count; /* of the errands that hold memory */
    size_t bytes;
    bool has_pending;
    uint64_t ended; /* serial numbers: of the last that has been freed, and of the last launched */
    uint64_t launched;
};

/* All zero for NULL. */
struct stfi_background_load stfi_background_load(const struct stfi_background *background);

/* For the errands up to this serial number. Frees all that have finished. Takes NULL too. */
stf_status stfi_background_await(struct stfi_background *background, uint64_t serial, bool blocks,
                                 bool *done);

/* Runs the launched errands whose copies arrive, and drops the others. Takes NULL too. */
void stfi_background_destroy(struct stfi_background *background);

#endif

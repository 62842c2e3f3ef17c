/* Finding out where tasks ran, and in which order they were issued. */
#ifndef STF_TESTS_PLACES_WHEREABOUTS_H
#define STF_TESTS_PLACES_WHEREABOUTS_H

#include "api/stream_steps.h"
#include "support/places.h"

#define MAX_SIGHTINGS 64

struct sighting {
    unsigned id;
    int ordinal;         /* of the current GPU */
    cudaStream_t stream; /* which tells apart devices that are one GPU */
    void *memory;
};

struct sightings {
    unsigned count;
    struct sighting of[MAX_SIGHTINGS];
};

/* Records a stream task that adds 1 to the access's words, and notes itself when it is issued. On
 * the host back end it only adds. */
void add_sighted(stf_context *ctx, struct sightings *sightings, unsigned id, stf_arg access);

/* The latest with that id. */
const struct sighting *sighting_of(const struct sightings *sightings, unsigned id);

/* (a, x, anything...), for stf_stream_across: each member adds to its own words. */
int add_on_members(const stf_host_call *call);

#define add_across(ctx, a, ...)                                                                    \
    stf_stream_across(ctx, stf_with_host(add_on_members, add_to_columns), stf_value(uint32_t, a),  \
                      __VA_ARGS__)

#define shared_out(access) stf_placed(access, stf_place_blocked())

/* As fixture_stream, on a device of create_with_devices. */
cudaStream_t stream_on(struct fixture *f, unsigned device);

/* Makes that device's GPU current. */
void select_device(unsigned device);

/* Submits and waits, and returns how long the epoch took on the context's stream. */
float time_epoch_us(stf_context *ctx);

/* Checks a refusal of a task, which fails its epoch. */
void check_refused(stf_context *ctx, stf_status status, stf_status expected, const char *text);

/* Between devices, by either way. */
static inline uint64_t traffic_of(stf_context *ctx) {
    return counters_of(ctx).peer_bytes + counters_of(ctx).staged_bytes;
}

#endif

/* What an epoch records about places. Only tasks and arguments that name one cost anything.
 *
 * An epoch with any is spread, and that alone is in its key. To a plan the devices are one place,
 * so which device a task has is a value: it may change on a hit. */
#ifndef STF_LIB_RECORD_PLACEMENT_H
#define STF_LIB_RECORD_PLACEMENT_H

#include "lib/record/recorder.h"

struct stfi_placement {
    uint32_t task;
    stf_place_kind kind; /* a device, which is the only member, or automatic */
    unsigned member_count;
    uint8_t members[STF_MAX_DEVICES];
    double cost_us;
    size_t tickets; /* for a generated kernel, where the values point to them; otherwise 0 */
};

struct stfi_arg_placement {
    uint32_t word; /* in the key */
    uint32_t store;
};

/* Whether a task there may be anywhere but on device 0. The place has its members listed. */
static inline bool stfi_place_spreads(const struct stfi_recorder *recorder,
                                      const stf_place *place) {
    return !recorder->backend->unified && (place->member_count > 1 || place->members[0] != 0);
}

/* Places the task that has just been recorded. The place has its members listed; a grid stands for
 * its first. */
stf_status stfi_place_task(struct stfi_recorder *recorder, const stf_place *place, size_t tickets);

/* For an argument that stf_placed has made, whose word in the key this is. */
stf_status stfi_place_arg(struct stfi_recorder *recorder, enum stfi_kind kind, const stf_arg *arg,
                          const uint32_t *word);

#endif

/* Records a loop as one ordinary task: a generated kernel, or a host task. Its snapshots, if it
 * needs any, come before it. */
#ifndef STF_LIB_LOOP_RECORD_H
#define STF_LIB_LOOP_RECORD_H

#include "lib/loop/registry.h"
#include "lib/record/recorder.h"

#include <stf/host.h>

/* Finds the loop of a call. For one from text it notes the use, which stf_loop_destroy asks about.
 */
static inline stf_status stfi_find_to_record(struct stfi_recorder *recorder,
                                             struct stfi_registry *registry, const stf_loop *loop,
                                             struct stfi_known_loop **known) {
    const stf_status status = stfi_registry_find(registry, loop, known, recorder->error);
    if (status != STF_OK || stfi_loop_is_expanded(loop))
        return status;
    (*known)->was_recorded = true;
    return stfi_epoch_note_text_loop(&recorder->epoch, (*known)->description.serial)
               ? STF_OK
               : stfi_fail_host_memory(recorder->error, "recording");
}

/* `site` is the task's, in place of that of the params. */
stf_status stfi_record_loop(struct stfi_recorder *recorder, struct stfi_registry *registry,
                            const stf_loop_params *params, const stf_site *site,
                            const stf_arg *args, size_t arg_count);

/* A loop at a place off device 0, or one part of a loop on a grid. */
struct stfi_loop_part {
    struct stfi_box_site site;
    const stf_arg *undivided; /* the arguments that its slices are of, or NULL */

    /* Where the blocks of one part of a launch stand among all. */
    int64_t first_block;
    int64_t other_blocks;
};

/* The same, for such a loop. With no `part` it is stfi_record_loop. */
stf_status stfi_record_part(struct stfi_recorder *recorder, struct stfi_registry *registry,
                            const stf_loop_params *params, const struct stfi_loop_part *part,
                            const stf_site *site, const stf_arg *args, size_t arg_count);

/* Checks a call, and gives what a grid of so many devices would cut up: a loop's box, or a launch's
 * blocks. Its rank is 0 if there is nothing to cut. */
stf_status stfi_loop_extent(struct stfi_recorder *recorder, struct stfi_known_loop *known,
                            const stf_loop_params *params, const stf_arg *args, size_t arg_count,
                            unsigned devices, stf_box *box);

/* Checks a call, and gives a bit for each parameter that needs a snapshot. */
stf_status stfi_loop_overwritten(struct stfi_recorder *recorder, struct stfi_known_loop *known,
                                 const stf_loop_params *params, const stf_arg *args,
                                 size_t arg_count, uint32_t *inputs);

/* Recording a loop or a launch at a place. On a grid it becomes one task for each part, over slices
 * of its data, and one for each reduction. So no pass knows about grids. */

/* The place has been checked, and has its members listed. */
stf_status stfi_record_loop_at(struct stfi_recorder *recorder, struct stfi_registry *registry,
                               const stf_place *place, const stf_loop_params *params,
                               const stf_site *site, const stf_arg *args, size_t arg_count);

#endif

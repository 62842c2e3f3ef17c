/* Every launch of a fused epoch: from the recorded values to the rewritten ones. */
#include "lib/fuse/rewrite.h"

static void shape_launch(const struct stfi_fused_launch *launch, unsigned char *values) {
    struct stfi_frame_head *heads =
        (struct stfi_frame_head *)(void *)(values + launch->heads_start);
    struct stfi_occupancy filled = launch->occupancy;
    if (launch->resident)
        filled.threads = STFI_SMALL_RESIDENT_THREADS;
    uint64_t most_items = 1;
    for (uint32_t b = 0; b < launch->box_count; b++) {
        heads[b].sharing = (struct stfi_sharing){.compact = launch->compact, .batched = true};
        stfi_share_box(&heads[b], launch->boxes[b].rank, launch->boxes[b].batch, filled);
        most_items = heads[b].sharing.items > most_items ? heads[b].sharing.items : most_items;
    }
    const stf_launch shape =
        launch->resident ? stfi_resident_grid(most_items, launch->occupancy)
                         : stfi_grid_for_items(most_items, launch->occupancy, launch->only_maps);
    *(struct stfi_call *)(void *)(values + launch->call_start) = (struct stfi_call){
        .function.kernel = launch->kernel,
        .grid = {(uint32_t)shape.grid.x, 1, 1},
        .block = {(uint32_t)shape.block.x, 1, 1},
    };
}

void stfi_rewrite_apply(struct stfi_rewrite *rewrite, struct stfi_job *job) {
    const struct stfi_piece *pieces = rewrite->pieces.bytes;
    for (size_t i = 0; i < rewrite->pieces.size / sizeof *pieces; i++)
        memcpy(rewrite->values + pieces[i].to, job->values + pieces[i].from, pieces[i].size);
    const struct stfi_fused_launch *launches = rewrite->launches.bytes;
    for (size_t i = 0; i < rewrite->launches.size / sizeof *launches; i++)
        shape_launch(&launches[i], rewrite->values);
    job->key = (struct stfi_key){rewrite->key.bytes, rewrite->key.size / sizeof(uint32_t)};
    job->states = stfi_key_states(job->key);
    job->next_fused = rewrite->next_fused.bytes;
    job->values = rewrite->values;
    job->value_size = rewrite->value_size;
}

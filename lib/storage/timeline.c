#include "lib/storage/storage.h"

/* A milestone costs the host a third of a graph's launch, so unused ones become rare. */
enum { MOST_UNUSED = 64, RARELY = 16 };

/* With more than a few, CUDA is asked whether the oldest has been reached. */
enum { FEW = 8, MOST_UNASKED_FOR = 64 };

struct milestone {
    uint64_t count;
    struct CUevent_st *event;
};

static size_t milestone_count(const struct stfi_timeline *timeline) {
    return timeline->milestones.size / sizeof(struct milestone);
}

struct CUevent_st *stfi_timeline_take_event(struct stfi_timeline *timeline) {
    struct stfi_buffer *spares = &timeline->spare_events;
    if (spares->size == 0)
        return NULL;
    spares->size -= sizeof(struct CUevent_st *);
    return ((struct CUevent_st **)spares->bytes)[spares->size / sizeof(struct CUevent_st *)];
}

void stfi_timeline_give_event(struct stfi_storage *storage, struct CUevent_st *event) {
    if (event &&
        !stfi_buffer_append(&storage->timeline.spare_events, &event, sizeof(struct CUevent_st *)))
        stfi_gpu_free_event(storage->backend, event);
}

static void retire_reached(struct stfi_storage *storage) {
    struct stfi_timeline *timeline = &storage->timeline;
    struct milestone *all = timeline->milestones.bytes;
    const size_t count = milestone_count(timeline);
    size_t first = 0;
    for (; first < count; first++) {
        bool done = stfi_storage_has_reached(storage, all[first].count);
        if (!done && count - first > FEW) /* a failure shows in the next launch too */
            (void)stfi_gpu_await_event(storage->backend, all[first].event, false, &done);
        if (!done)
            break;
        timeline->reached =
            all[first].count > timeline->reached ? all[first].count : timeline->reached;
        stfi_timeline_give_event(storage, all[first].event);
    }
    timeline->milestones.size -= first * sizeof *all;
    if (first != 0)
        memmove(all, all + first, timeline->milestones.size);
}

static stf_status add_milestone(struct stfi_storage *storage, struct milestone *added) {
    struct stfi_timeline *timeline = &storage->timeline;
    *added = (struct milestone){storage->queued, stfi_timeline_take_event(timeline)};
    stf_status status = stfi_gpu_record_event(storage->backend, STFI_MAIN_QUEUE, &added->event);
    if (status == STF_OK && !stfi_buffer_append(&timeline->milestones, added, sizeof *added))
        status = stfi_fail_host_memory(storage->backend->error, "an event");
    if (status != STF_OK)
        stfi_timeline_give_event(storage, added->event);
    return status;
}

void stfi_timeline_note_epoch(struct stfi_storage *storage, uint64_t written) {
    struct stfi_timeline *timeline = &storage->timeline;
    const bool differs = timeline->written != written && timeline->written != 0;
    timeline->written = written;
    if (!differs || stfi_storage_has_reached(storage, storage->queued) ||
        (++timeline->unused > MOST_UNUSED && timeline->unused % RARELY != 0))
        return;
    retire_reached(storage);
    struct milestone added;
    if (milestone_count(timeline) < MOST_UNASKED_FOR)
        (void)add_milestone(storage, &added); /* without it, a wait is only longer */
}

stf_status stfi_timeline_find(struct stfi_storage *storage, uint64_t *count,
                              struct CUevent_st **event) {
    struct stfi_timeline *timeline = &storage->timeline;
    *event = NULL;
    if (stfi_storage_has_reached(storage, *count))
        return STF_OK;
    timeline->unused = *count < storage->queued ? 0 : timeline->unused;
    const struct milestone *all = timeline->milestones.bytes;
    struct milestone found = {0};
    for (size_t i = milestone_count(timeline); i-- > 0 && all[i].count >= *count;)
        found = all[i];
    if (!found.event) {
        retire_reached(storage);
        const stf_status status = add_milestone(storage, &found);
        if (status != STF_OK)
            return status;
    }
    *count = found.count;
    *event = found.event;
    return STF_OK;
}

stf_status stfi_timeline_await(struct stfi_storage *storage, uint64_t count, bool blocks,
                               bool *done) {
    struct CUevent_st *event = NULL;
    stf_status status = stfi_timeline_find(storage, &count, &event);
    *done = status == STF_OK && !event;
    if (event)
        status = stfi_gpu_await_event(storage->backend, event, blocks, done);
    if (*done && count > storage->timeline.reached)
        storage->timeline.reached = count;
    return status;
}

void stfi_timeline_free(struct stfi_storage *storage) {
    struct stfi_timeline *timeline = &storage->timeline;
    const struct milestone *all = timeline->milestones.bytes;
    for (size_t i = 0; i < milestone_count(timeline); i++)
        stfi_gpu_free_event(storage->backend, all[i].event);
    while (timeline->spare_events.size != 0)
        stfi_gpu_free_event(storage->backend, stfi_timeline_take_event(timeline));
    stfi_buffer_free(&timeline->milestones);
    stfi_buffer_free(&timeline->spare_events);
}

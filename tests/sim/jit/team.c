#include "team.h"

#include "../call.h"
#include "../chance.h"
#include "../heap.h"
#include "fiber.h"

#include <string.h>

enum { LANES = 32, SHARED_ALIGNMENT = 1024, PREEMPTION_PERCENT = 20 };

#define POISON_WORD (SIM_POISON * 0x0101010101010101U)

struct warp {
    uint32_t live, ready, paused, meeting; /* sets of lanes; the rest wait at the block's barrier */
    struct sim_thread threads[LANES];
    struct sim_fiber *fibers[LANES]; /* from a thread's start to its end */
};

struct sim_team {
    struct sim_module *module;
    void *const *args;
    struct sim_place place;
    unsigned live;           /* threads */
    unsigned arrived, votes; /* at the barrier */
    bool advanced, failed;   /* in this turn */
    unsigned warp_count;
    struct warp warps[];
};

static const struct sim_team *running;

static unsigned first_of(uint32_t lanes) {
    return (unsigned)__builtin_ctz(lanes);
}

static struct sim_xyz locate(size_t number, dim3 size) {
    return (struct sim_xyz){(unsigned)(number % size.x), (unsigned)(number / size.x % size.y),
                            (unsigned)(number / size.x / size.y)};
}

static unsigned char *poisoned(size_t size) {
    return memset(heap_private_aligned(SHARED_ALIGNMENT, size), SIM_POISON, size);
}

struct sim_team *sim_team_new(struct sim_module *module, const struct sim_launch *launch,
                              void *const *args, size_t number) {
    const dim3 block = launch->block;
    const unsigned threads = block.x * block.y * block.z;
    const unsigned warps = (threads + LANES - 1) / LANES;
    struct sim_team *team = heap_private_alloc(sizeof *team + warps * sizeof *team->warps);
    *team = (struct sim_team){.module = module, .args = args, .live = threads, .warp_count = warps};
    team->place = (struct sim_place){.index = locate(number, launch->grid),
                                     .size = {block.x, block.y, block.z},
                                     .grid = {launch->grid.x, launch->grid.y, launch->grid.z},
                                     .static_shared = poisoned(module->static_shared_bytes),
                                     .dynamic_shared = poisoned(launch->shared_bytes)};
    for (unsigned i = 0; i < threads; i++) {
        struct warp *warp = &team->warps[i / LANES];
        warp->ready = warp->live |= 1U << i % LANES;
        warp->threads[i % LANES] = (struct sim_thread){
            .index = locate(i, block), .lane = i % LANES, .place = &team->place};
    }
    module->suspend = sim_fiber_suspend;
    return team;
}

void sim_team_free(struct sim_team *team) {
    for (struct warp *warp = team->warps; warp < team->warps + team->warp_count; warp++)
        for (uint32_t lanes = warp->live; lanes != 0; lanes &= lanes - 1)
            if (warp->fibers[first_of(lanes)])
                sim_fiber_free(warp->fibers[first_of(lanes)]);
    heap_private_free(team->place.static_shared);
    heap_private_free(team->place.dynamic_shared);
    heap_private_free(team);
}

static void run_thread(void) {
    running->module->thread->stack_top = __builtin_frame_address(0);
    running->module->run_thread(running->args);
    running->module->thread->stop = SIM_STOP_EXIT;
    sim_fiber_suspend();
}

/* Lets the lanes go on if all that the mask names, and that have not ended, are there with it. */
static void try_meeting(struct warp *warp, uint32_t mask) {
    const uint32_t group = mask & warp->live;
    if ((group & ~warp->meeting) != 0)
        return;
    uint32_t votes = 0;
    for (uint32_t lanes = group; lanes != 0; lanes &= lanes - 1) {
        const struct sim_thread *thread = &warp->threads[first_of(lanes)];
        if (thread->mask != mask)
            return;
        votes |= (uint32_t)(thread->value != 0) << thread->lane;
    }
    for (uint32_t lanes = group; lanes != 0; lanes &= lanes - 1) {
        struct sim_thread *thread = &warp->threads[first_of(lanes)];
        const unsigned source = thread->source_lane;
        thread->received = group >> source & 1 ? warp->threads[source].value : POISON_WORD;
        thread->votes = votes;
    }
    warp->meeting &= ~group;
    warp->ready |= group;
}

static void end_thread(struct sim_team *team, struct warp *warp, unsigned lane) {
    sim_fiber_free(warp->fibers[lane]);
    warp->live &= ~(1U << lane);
    team->live--;
    for (uint32_t lanes = warp->meeting; lanes != 0; lanes &= (lanes - 1) & warp->meeting)
        try_meeting(warp, warp->threads[first_of(lanes)].mask);
}

static void join_meeting(struct sim_team *team, struct warp *warp, unsigned lane) {
    const uint32_t mask = warp->threads[lane].mask;
    if ((mask >> lane & 1) == 0) {
        sim_violate(cudaErrorLaunchFailure, "a lane of kernel %s is not in its own mask",
                    team->module->name);
        team->failed = true;
        return;
    }
    warp->meeting |= 1U << lane;
    try_meeting(warp, mask);
}

static void run_lane(struct sim_team *team, struct warp *warp, unsigned lane) {
    struct sim_thread *thread = &warp->threads[lane];
    if (!warp->fibers[lane])
        warp->fibers[lane] = sim_fiber_new(run_thread);
    warp->ready &= ~(1U << lane);
    team->module->thread = thread;
    sim_fiber_resume(warp->fibers[lane]);

    team->advanced |= thread->stop != SIM_STOP_PAUSE;
    switch (thread->stop) {
    case SIM_STOP_EXIT:
        end_thread(team, warp, lane);
        break;
    case SIM_STOP_PAUSE:
        warp->paused |= 1U << lane;
        break;
    case SIM_STOP_BLOCK:
        team->arrived++;
        team->votes += (unsigned)thread->value;
        break;
    case SIM_STOP_WARP:
        join_meeting(team, warp, lane);
        break;
    case SIM_STOP_LOCAL_ATOMIC:
        if (!team->failed)
            sim_violate(cudaErrorInvalidAddressSpace,
                        "kernel %s has an atomic on a thread's local memory", team->module->name);
        team->failed = true;
        break;
    }
}

static void run_warps(struct sim_team *team) {
    const unsigned count = team->warp_count;
    const unsigned first = sim_random() % count;
    const bool rising = sim_chance(50);
    for (unsigned i = 0; i < count; i++) {
        struct warp *warp = &team->warps[(first + (rising ? i : count - i)) % count];
        while (warp->ready != 0)
            run_lane(team, warp,
                     rising ? first_of(warp->ready)
                            : LANES - 1 - (unsigned)__builtin_clz(warp->ready));
    }
}

/* As on the device, threads that have ended are not waited for. */
static bool try_barrier(struct sim_team *team) {
    if (team->live == 0 || team->arrived != team->live)
        return false;
    for (struct warp *warp = team->warps; warp < team->warps + team->warp_count; warp++) {
        warp->ready = warp->live;
        for (unsigned lane = 0; lane < LANES; lane++)
            warp->threads[lane].votes = team->votes;
    }
    team->arrived = team->votes = 0;
    return true;
}

/* Returns whether any thread can run in the next turn. */
static bool wake(struct sim_team *team) {
    uint32_t any = 0;
    for (struct warp *warp = team->warps; warp < team->warps + team->warp_count; warp++) {
        any |= warp->ready |= warp->paused;
        warp->paused = 0;
    }
    return any != 0;
}

enum sim_turn sim_team_take_turn(struct sim_team *team) {
    running = team;
    team->advanced = false;
    do
        run_warps(team);
    while (try_barrier(team) && !sim_chance(PREEMPTION_PERCENT));

    if (team->failed)
        return SIM_TURN_FAILED;
    if (team->live == 0)
        return SIM_TURN_FINISHED;
    if (wake(team))
        return team->advanced ? SIM_TURN_ADVANCED : SIM_TURN_SPUN;
    sim_violate(cudaErrorLaunchFailure,
                "kernel %s is deadlocked: threads of a block wait at different barriers",
                team->module->name);
    return SIM_TURN_FAILED;
}

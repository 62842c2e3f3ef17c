#include "grid.h"

#include "../block.h"
#include "../call.h"
#include "../chance.h"
#include "../heap.h"
#include "team.h"

#include <string.h>

enum {
    ORDINARY_TEAMS = 2,
    MAX_IDLE_TURNS = 2000 /* for each block alive: so many that chance has left none out */
};

/* A struct may hold device addresses too. They are so far from other values that a word which lies
 * in an allocation is taken for one. */
static void resolve_members(unsigned char *bytes, size_t size, int device, const char *who) {
    for (size_t at = 0; at + sizeof(void *) <= size; at += sizeof(void *)) {
        void *word = NULL;
        memcpy(&word, bytes + at, sizeof word);
        const struct sim_block *block = sim_block_find(word);
        if (!block || !sim_is_on_device(block->memory))
            continue;
        word = sim_resolve(word, 0, device, who);
        memcpy(bytes + at, &word, sizeof word);
    }
}

static void **copy_args(const struct sim_module *module, void *const *args, int device) {
    void **copies = heap_private_alloc(module->param_count * sizeof *copies);
    for (size_t i = 0; i < module->param_count; i++) {
        const struct sim_module_param *param = &module->params[i];
        const size_t alignment = param->alignment < sizeof *args ? sizeof *args : param->alignment;
        copies[i] = memcpy(heap_private_aligned(alignment, param->size), args[i], param->size);
        if (!param->is_pointer)
            resolve_members(copies[i], param->size, device, module->name);
    }
    return copies;
}

static size_t *shuffled_numbers(size_t count) {
    size_t *numbers = heap_private_alloc(count * sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        const size_t other = sim_random() % (i + 1);
        numbers[i] = numbers[other];
        numbers[other] = i;
    }
    return numbers;
}

static void run_blocks(struct sim_module *module, const struct sim_launch *launch,
                       void *const *args) {
    size_t unstarted = (size_t)launch->grid.x * launch->grid.y * launch->grid.z;
    const size_t room = launch->cooperative ? unstarted : ORDINARY_TEAMS;
    size_t *numbers = shuffled_numbers(unstarted);
    struct sim_team **teams = heap_private_alloc(room * sizeof *teams);
    size_t alive = 0;
    for (size_t idle_turns = 0; !sim_has_faulted();) {
        while (alive < room && unstarted != 0)
            teams[alive++] = sim_team_new(module, launch, args, numbers[--unstarted]);
        if (alive == 0)
            break;
        struct sim_team **team = &teams[sim_random() % alive];
        const enum sim_turn turn = sim_team_take_turn(*team);
        idle_turns = turn == SIM_TURN_SPUN ? idle_turns + 1 : 0;
        if (idle_turns > MAX_IDLE_TURNS * alive)
            sim_fault(sim_violate(cudaErrorLaunchFailure,
                                  "kernel %s is deadlocked: all its running blocks spin",
                                  module->name));
        if (turn == SIM_TURN_FAILED)
            sim_fault(cudaErrorLaunchFailure);
        if (turn == SIM_TURN_FINISHED) {
            sim_team_free(*team);
            *team = teams[--alive];
        }
    }
    while (alive != 0)
        sim_team_free(teams[--alive]);
    heap_private_free(teams);
    heap_private_free(numbers);
}

void sim_grid_run(struct sim_module *module, const struct sim_launch *launch, void *const *args) {
    void **copies = copy_args(module, args, launch->device);
    run_blocks(module, launch, copies);
    for (size_t i = 0; i < module->param_count; i++)
        heap_private_free(copies[i]);
    heap_private_free(copies);
}

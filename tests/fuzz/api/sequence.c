/* The target for the API: two callers, whose moves the input interleaves in any order. */
#include "moves.h"
#include "random/dice.h"

const char *const fuzz_words[] = {NULL};

/* The weights add up to FIRST_SPECIAL. */
static const struct {
    move *make;
    unsigned weight;
} moves[] = {
    {record_kernel, 14},
    {record_many, 1},
    {record_host, 8},
    {record_stream, 6},
    {record_copy, 6},
    {record_write, 6},
    {record_loop, 9},
    {record_loops, 6},
    {submit_or_wait, 18},
    {declare_data, 12},
    {destroy_data, 6},
    {set_data_option, 3},
    {split_data, 4},
    {name_tile, 4},
    {unsplit_data, 1},
    {acquire_data, 3},
    {release_data, 2},
    {read_data, 5},
    {freeze_data, 3},
    {unfreeze_data, 2},
    {use_streams, 3},
    {begin_region, 5},
    {else_region, 1},
    {end_region, 10},
    {push_place, 5},
    {pop_place, 6},
    {change_section, 2},
    {begin_recording, 2},
    {end_recording, 8},
    {launch_recording, 5},
    {destroy_recording, 1},
    {configure_cache, 2},
    {configure_optimiser, 3},
    {configure_memory, 3},
    {configure_watch, 2},
    {use_costs, 1},
    {label_task, 2},
    {create_loop, 1},
    {pass_null, 1},
    {record_fault, 1},
    {query, 1},
    {destroy_context, 2},
    {renew_shared_cache, 1},
    {record_background, 4},
    {configure_host, 1},
    {discard, 1},
    {make_event, 2},
    {use_event, 3},
    {start_read, 3},
    {export_to_graph, 2},
    {export_to_capture, 2},
    {release_export, 1},
    {destroy_async, 3},
    {rebind_data, 3},
    {record_array_loop, 3},
    {destroy_loop, 1},
    {record_lambdas, 2},
    {ask_param_sizes, 1},
    {configure_compiling, 1},
    {record_across, 2},
    {record_shares, 1},
    {record_on_grid, 4},
};

enum { FIRST_SPECIAL = 227, SWITCH_CALLER = 230, UNDER_CAPTURE = 233, WITH_FAILURE = 239 };

struct sequence {
    struct caller *caller;
    unsigned move_count;
    size_t starts[MAX_MOVES]; /* of each move in the input */
};

static move *move_of(unsigned byte) {
    size_t i = 0;
    for (; i + 1 < COUNT_OF(moves) && byte >= moves[i].weight; i++)
        byte -= moves[i].weight;
    return moves[i].make;
}

static void move_under_capture(struct caller *c) {
    cudaStream_t stream = stf_context_stream(c->ctx);
    move *make = move_of(take_below(c->in, FIRST_SPECIAL));
    if (!stream || cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed) != cudaSuccess)
        return;
    make(c);
    cudaGraph_t graph = NULL;
    size_t nodes = 0;
    const bool intact = cudaStreamEndCapture(stream, &graph) == cudaSuccess &&
                        cudaGraphGetNodes(graph, NULL, &nodes) == cudaSuccess &&
                        cudaGraphDestroy(graph) == cudaSuccess;
    require((intact && nodes == 0) || sim_has_faulted(), "a call touched the caller's capture");
}

/* One allocation or CUDA call fails within the move's first call to stf. These moves make none of
 * their own before that. */
static void move_with_failure(struct caller *c) {
    static move *const fallible[] = {
        submit_or_wait,    submit_or_wait,    submit_or_wait,  launch_recording, record_kernel,
        record_loop,       begin_region,      end_recording,   destroy_data,     name_tile,
        acquire_data,      read_data,         freeze_data,     configure_cache,  configure_memory,
        configure_watch,   record_background, configure_host,  discard,          make_event,
        use_event,         start_read,        export_to_graph, destroy_async,    rebind_data,
        record_array_loop, destroy_loop,      record_lambdas,  ask_param_sizes,  record_across,
        record_shares};
    static const cudaError_t errors[] = {cudaErrorMemoryAllocation, cudaErrorInvalidValue};
    move *make = TAKE_FROM(c->in, fallible);
    const unsigned nth = 1 + take_below(c->in, take_one_in(c->in, 2) ? 64 : 8);
    /* The counters do not show a single task that has not run for lack of memory. */
    if (take_one_in(c->in, 2) && !c->has_block_memory && !c->other->has_block_memory)
        heap_fail_allocation(nth);
    else
        sim_fail_call(NULL, nth, TAKE_FROM(c->in, errors));
    make(c);
    stop_failing(c);
}

/* Returns false for a byte that asks for a repetition. */
static bool make_move(struct sequence *s) {
    struct caller *c = s->caller;
    s->starts[s->move_count++] = c->in->position;
    if (!c->ctx) {
        create_context(c);
        return true;
    }
    const unsigned byte = take_byte(c->in);
    if (byte < FIRST_SPECIAL)
        move_of(byte)(c);
    else if (byte < SWITCH_CALLER)
        s->caller = c->other;
    else if (byte < UNDER_CAPTURE)
        move_under_capture(c);
    else if (byte < WITH_FAILURE)
        move_with_failure(c);
    return byte < WITH_FAILURE;
}

/* Makes the last few moves again, which is how cache hits and deep nests come about. */
static void repeat_moves(struct sequence *s, struct input *in) {
    const unsigned length = 1 + take_below(in, 8);
    const unsigned times = take_one_in(in, 16) ? 70 : 1 + take_below(in, 3);
    if (s->move_count <= length + 1)
        return;
    const size_t start = s->starts[s->move_count - 1 - length];
    const size_t resume = in->position;
    for (unsigned time = 0; time < times; time++) {
        in->position = start;
        for (unsigned i = 0; i < length && s->move_count < MAX_MOVES; i++)
            make_move(s);
    }
    in->position = resume;
}

static void set_up_machine(struct fixture *f, struct input *in) {
    fixture_restart(f, take_byte(in));
    struct sim_settings *settings = sim_settings();
    settings->device_count = 1 + (int)take_below(in, MAX_GPUS);
    settings->peer_group = (int)take_below(in, 3);
    settings->refusal_percent = take_one_in(in, 8) ? 30 : 0;
    settings->no_cooperative_launch = take_one_in(in, 16);
}

static void set_up_caller(struct caller *c, struct fixture *f, struct input *in) {
    memset(c, 0, offsetof(struct caller, statements));
    c->in = in;
    c->allocator_room = SIZE_MAX;
    c->lent_stream = fixture_stream(f);
    c->side_stream = fixture_stream(f);
    for (int gpu = sim_settings()->device_count; gpu-- > 0;) {
        require(cudaSetDevice(gpu) == cudaSuccess, "cannot select a GPU");
        c->gpu_streams[gpu] = gpu == 0 ? c->side_stream : fixture_stream(f);
    }
    c->event = fixture_event(f);
    random_bytes(c->bytes, MEMORY_KINDS * POOL_BYTES, 1);
    memset(c->known, true, MEMORY_KINDS * POOL_BYTES);
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        c->pools[kind] = fixture_alloc(f, kind, POOL_BYTES);
        copy_memory(c->pools[kind], c->bytes + kind * POOL_BYTES, POOL_BYTES);
    }
}

void fuzz_target(struct fixture *f, struct input *in) {
    static struct caller callers[2];
    set_up_machine(f, in);
    for (int i = 0; i < 2; i++) {
        set_up_caller(&callers[i], f, in);
        callers[i].other = &callers[!i];
    }
    renew_shared_cache(callers);

    struct sequence s = {.caller = callers};
    while (!input_is_spent(in) && s.move_count < MAX_MOVES)
        if (!make_move(&s))
            repeat_moves(&s, in);

    for (struct caller *c = callers; c < callers + 2; c++) {
        if (!c->ctx)
            continue;
        recover(c);
        destroy_context(c);
    }
    destroy_shared_cache();
    require(stf_disk_cache_configure(NULL) == STF_OK, "cannot restore the disk cache's settings");
}

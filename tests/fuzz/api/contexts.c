/* Creating, submitting to and destroying contexts. */
#include "moves.h"

static stf_shared_cache *shared_cache;
static stf_status last_announced;

static void on_error(void *user, stf_status status, const char *message) {
    struct caller *c = user;
    require(status != STF_OK && *message, "'%s' has no message", stf_status_text(status));
    require(stf_submit(c->ctx) == STF_ERROR_IN_HOST_TASK, "an error callback could call stf");
    c->ran_in_part |= strstr(message, "ran in part") != NULL;
    last_announced = status;
}

static void *allocate(void *user, size_t size, int device, cudaStream_t stream) {
    struct caller *c = user;
    void *memory = NULL;
    (void)device;
    if (size > c->allocator_room || c->allocator_held > c->allocator_room - size ||
        cudaMallocAsync(&memory, size, stream) != cudaSuccess)
        return NULL;
    c->allocator_held += size;
    return memory;
}

static void release(void *user, void *memory, size_t size, int device, cudaStream_t stream) {
    struct caller *c = user;
    (void)device;
    require(size <= c->allocator_held, "more is released than was allocated");
    c->allocator_held -= size;
    (void)cudaFreeAsync(memory,
                        stream); /* it frees even if made to fail, and misuse is a violation */
}

static void take_devices(struct input *in, stf_context_params *params, int *devices) {
    const unsigned present = (unsigned)sim_settings()->device_count;
    if (take_one_in(in, 16)) {
        params->use_device = !take_mistake(in);
        params->device = (int)take_number(in, 1);
    } else if (take_one_in(in, 2)) {
        params->devices = devices;
        params->device_count = 1 + take_size(in, MAX_GPUS);
        params->no_peer_access = take_one_in(in, 4);
        /* The pools and streams are device 0's, and so is a context unless by mistake. */
        for (size_t i = 0; i < MAX_GPUS; i++)
            devices[i] = (int)take_number(in, i == 0 ? 1 : present);
    }
}

void create_context(struct caller *c) {
    static const stf_execution executions[] = {0, 0, 1, 1, 1, 1, 2, 3, 4, 4};
    struct input *in = c->in;
    const stf_allocator allocator = {allocate, release, NULL, c, {0}};
    int devices[MAX_GPUS] = {0};
    stf_context_params params = {.on_error = on_error, .on_error_user = c};
    params.backend = (stf_backend)take_number(in, 4);
    params.execution = take_mistake(in) ? 5 + take_byte(in) : TAKE_FROM(in, executions);
    params.max_in_flight = (unsigned)take_number(in, 3);
    params.stream = take_one_in(in, 8) ? c->lent_stream : NULL;
    params.allocator = take_one_in(in, 4) ? &allocator : NULL;
    params.shared_cache = take_one_in(in, 2) ? shared_cache : NULL;
    params.concurrent = take_one_in(in, 4);
    take_devices(in, &params, devices);

    last_announced = STF_OK;
    const stf_status status = stf_context_create(&c->ctx, &params);
    require(status == last_announced && (status == STF_OK) == (c->ctx != NULL),
            "creating gave '%s'", stf_status_text(status));
    if (!c->ctx)
        return;
    c->epochs = 0;
    memcpy(c->ordinals, devices, sizeof devices);
    if (params.use_device)
        c->ordinals[0] = params.device;
    c->is_eager = params.execution == STF_EXECUTE_EAGER || params.execution == STF_EXECUTE_BLOCKING;
    declare_first_data(c);
    if (take_one_in(in, 2))
        configure_optimiser(c);
}

static void end_handles(struct caller *c, bool written_back) {
    for (struct handle *handle = c->handles; handle < c->handles + c->handle_count; handle++) {
        if (handle->live && !handle->params.read_only && (!written_back || handle->no_write_back))
            elements_mark(&handle->elements, false);
        handle->live = false;
    }
    for (size_t i = 0; i < MAX_KEPT; i++)
        c->splits[i].live = c->recordings[i].live = c->reads[i].is_open = false;
    memset(c->events, 0, sizeof c->events);
    c->held_export = (stf_export){0};
    c->text_loop = NULL;
    memset(&c->open, 0, sizeof c->open);
}

void destroy_context(struct caller *c) {
    last_announced = STF_OK;
    const stf_status status = stf_context_destroy(c->ctx);
    if (status == STF_ERROR_CAPTURING && last_announced == status)
        return;
    c->ctx = NULL;
    require(status != STF_OK || !c->epoch_has_refusal, "a refused task went unreported");
    const struct statements pending = take_pending(c);
    if (status == STF_OK)
        expect(pending);
    end_handles(c, status == STF_OK);
    follow_departures(c, status == STF_OK);
    require_departures_over(c);
    for (size_t kind = 0; kind < MEMORY_KINDS; kind++) {
        const struct elements pool =
            elements_from(c, kind * POOL_BYTES, mix_bytes_layout(POOL_BYTES));
        check_pool(c, &pool);
    }
    c->ran_in_part = false;
}

void destroy_shared_cache(void) {
    require(stf_shared_cache_destroy(shared_cache) == STF_OK || sim_has_faulted(),
            "cannot destroy the shared cache");
    shared_cache = NULL;
}

void renew_shared_cache(struct caller *c) {
    (void)c;
    destroy_shared_cache();
    require(stf_shared_cache_create(&shared_cache) == STF_OK, "cannot create a shared cache");
}

void submit_or_wait(struct caller *c) {
    while (c->open.regions != 0 && !take_one_in(c->in, 8))
        end_region(c);
    c->must_fail = c->open.regions != 0 || c->open.recording || c->epoch_has_refusal;
    if (!take_one_in(c->in, 4)) {
        CALL(c, stf_submit(c->ctx));
    } else if (CALL(c, stf_wait(c->ctx)) == STF_OK) {
        bool idle = false;
        check_reads(c);
        require_departures_over(c);
        if (CALL(c, stf_context_is_idle(c->ctx, &idle)) == STF_OK)
            require(idle, "it is busy after a wait");
    }
}

void discard(struct caller *c) {
    c->must_fail = c->open.regions != 0 || c->open.recording;
    c->discards = !c->must_fail;
    const bool discards = c->discards;
    const stf_status status = CALL(c, stf_discard(c->ctx));
    require(!discards || (status == STF_OK && c->pending_tasks == 0), "an epoch stays pending");
}

void query(struct caller *c) {
    bool idle = false;
    CALL(c, stf_context_is_idle(c->ctx, &idle));
    require(!idle || c->pending_tasks == 0, "it is idle with tasks pending");
    require(*stf_context_description(c->ctx) && *stf_version() &&
                *stf_status_text((stf_status)take_number(c->in, 32)),
            "a text is empty");
    require(counters_of(c->ctx).misses == 0 || *stf_cache_miss_reason(c->ctx),
            "a miss has no reason");

    stf_place place;
    const stf_status status = CALL(c, stf_place_current(c->ctx, &place));
    require(status == STF_OK || c->open.places != 0, "there is no default place");
    require(status != STF_OK || place.member_count != 0, "a place lists no members");
    for (unsigned m = 0; status == STF_OK && m < place.member_count; m++)
        require(place.members[m] < stf_context_device_count(c->ctx), "a member is no device");
}

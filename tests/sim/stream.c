#include "stream.h"

#include "call.h"
#include "chance.h"
#include "cost.h"
#include "device.h"
#include "handle.h"
#include "heap.h"
#include "memory.h"

#include "lib/base/process.h"

/* One of: a wait, a hold, an action, a run. */
struct sim_job {
    struct sim_job *next;
    struct sim_point awaited;
    bool (*released)(void *);
    void *user;
    struct sim_action *action;
    struct sim_run *run;
    size_t graph_bytes;
    uint64_t cost;
};

static struct sim_stream *streams;
static uint64_t host_time; /* of the latest point that the host has seen pass */

static void catch_up(uint64_t *time, uint64_t to) {
    if (*time < to)
        *time = to;
}

struct sim_stream *sim_stream_new(bool is_blocking) {
    struct sim_stream *stream = heap_private_alloc(sizeof *stream);
    *stream = (struct sim_stream){.next = streams,
                                  .context = sim_current_context(),
                                  .device = sim_current_device(),
                                  .is_blocking = is_blocking};
    streams = stream;
    return stream;
}

struct sim_stream *sim_stream_get(cudaStream_t handle) {
    if (handle && handle != cudaStreamLegacy && handle != cudaStreamPerThread)
        return sim_handle_get(SIM_STREAM, handle);
    if (!sim_current_context()) {
        sim_violate(cudaErrorDeviceUninitialized, "a default stream is used with no context");
        return NULL;
    }
    const uint64_t thread = handle == cudaStreamPerThread ? stfi_thread_serial() : 0;
    if (thread != 0 && sim_current_context()->base != sim_current_context()) {
        sim_violate(cudaErrorInvalidResourceHandle, "a green context has no per-thread stream");
        return NULL;
    }
    for (struct sim_stream *stream = streams; stream; stream = stream->next)
        if ((thread != 0 ? stream->thread == thread : stream->is_legacy) &&
            stream->context == sim_current_context())
            return stream;
    struct sim_stream *stream = sim_stream_new(true);
    stream->is_legacy = thread == 0;
    stream->thread = thread;
    return stream;
}

static void append(struct sim_stream *stream, struct sim_job fields) {
    struct sim_job *job = heap_private_alloc(sizeof *job);
    *job = fields;
    *(stream->first ? &stream->last->next : &stream->first) = job;
    stream->last = job;
    stream->queued++;
    catch_up(&stream->end_time, host_time);
    catch_up(&stream->end_time, job->awaited.time);
    stream->end_time += job->cost;
    if (!stream->first_untraced)
        stream->first_untraced = job;
}

static void enqueue(struct sim_stream *stream, struct sim_job job) {
    for (struct sim_stream *other = streams; other && stream->is_blocking; other = other->next)
        if (other->is_blocking && other->is_legacy != stream->is_legacy &&
            other->context == stream->context && other->first)
            append(stream, (struct sim_job){.awaited = sim_end_of(other)});
    append(stream, job);
}

void sim_enqueue_action(struct sim_stream *stream, struct sim_action *action) {
    enqueue(stream, (struct sim_job){.action = action, .cost = sim_action_cost(action)});
}

void sim_enqueue_run(struct sim_stream *stream, struct sim_run *run, size_t graph_bytes,
                     uint64_t cost) {
    enqueue(stream, (struct sim_job){.run = run, .graph_bytes = graph_bytes, .cost = cost});
}

void sim_enqueue_wait(struct sim_stream *stream, struct sim_point point) {
    catch_up(&stream->end_time, host_time);
    catch_up(&stream->end_time, point.time);
    if (stream->is_blocking || (point.stream != stream && !sim_is_past(point)))
        enqueue(stream, (struct sim_job){.awaited = point});
}

struct sim_point sim_end_of_context(const struct sim_context *context) {
    struct sim_stream *joined = sim_stream_new(false);
    for (struct sim_stream *stream = joined->next; stream; stream = stream->next)
        if (stream->context == context || stream->context->base == context)
            sim_enqueue_wait(joined, sim_end_of(stream));
    return sim_end_of(joined);
}

void sim_enqueue_hold(struct sim_stream *stream, bool (*released)(void *), void *user) {
    enqueue(stream, (struct sim_job){.released = released, .user = user});
}

static void retire_first(struct sim_stream *stream) {
    struct sim_job *job = stream->first;
    stream->first = job->next;
    stream->finished++;
    if (stream->first_untraced == job) {
        stream->first_untraced = job->next;
        stream->traced++;
    }
    if (job->action)
        sim_action_release(job->action);
    if (job->run)
        sim_run_destroy(job->run);
    heap_private_free(job);
}

/* Does one piece of the work that a stream's first job needs. False if that is not possible now. */
static bool step(struct sim_stream *stream, bool even_slow) {
    while (stream->first && !sim_is_past(stream->first->awaited))
        stream = stream->first->awaited.stream;
    const struct sim_job *job = stream->first;
    if (!job || (job->released && !sim_has_faulted() && !job->released(job->user)))
        return false;
    if (job->action) {
        if (job->action->slow && !even_slow)
            return false;
        sim_action_run(job->action);
    }
    if (job->run && !sim_run_is_over(job->run) && !sim_run_step(job->run, even_slow))
        return false;
    if (!job->run || sim_run_is_over(job->run))
        retire_first(stream);
    return true;
}

static void need(struct sim_point point) {
    if (point.stream && point.stream->needed < point.jobs)
        point.stream->needed = point.jobs;
}

static void trace_needs(void) {
    for (bool again = true; again;) {
        again = false;
        for (struct sim_stream *stream = streams; stream; stream = stream->next) {
            for (; stream->traced < stream->needed; stream->traced++) {
                need(stream->first_untraced->awaited);
                stream->first_untraced = stream->first_untraced->next;
                again = true;
            }
        }
    }
}

static bool is_due(const struct sim_stream *stream) {
    return stream->finished < stream->needed && sim_is_past(stream->first->awaited);
}

/* Lets one needed stream take a step, or run as far ahead of the others as it can. */
static bool give_a_turn(bool even_slow) {
    uint32_t count = 0;
    for (const struct sim_stream *stream = streams; stream; stream = stream->next)
        count += is_due(stream);
    struct sim_stream *stream = streams;
    uint32_t first = count > 1 ? sim_random() % count : 0;
    for (uint32_t i = 0; i < first + count; stream = stream->next ? stream->next : streams) {
        if (!is_due(stream) || i++ < first || !step(stream, even_slow))
            continue;
        bool runs_ahead = sim_chance(50);
        while (runs_ahead && is_due(stream))
            runs_ahead = step(stream, false);
        return true;
    }
    return false;
}

cudaError_t sim_finish(struct sim_point point) {
    need(point);
    trace_needs();
    while (!sim_is_past(point))
        if (!give_a_turn(false) && !give_a_turn(true))
            sim_yield();
    catch_up(&host_time, point.time);
    sim_pools_release_excess();
    return sim_fault_status();
}

cudaError_t sim_finish_all(void) {
    cudaError_t error = cudaSuccess;
    for (struct sim_stream *stream = streams; stream; stream = stream->next)
        need(sim_end_of(stream));
    for (struct sim_stream *stream = streams; stream; stream = stream->next)
        if (stream->first)
            error = sim_finish(sim_end_of(stream));
    return error;
}

cudaError_t sim_poll(struct sim_point point) {
    uint32_t steps = sim_chance(25) ? UINT32_MAX : sim_random() % 4;
    while (steps != 0 && !sim_is_past(point) && step(point.stream, true))
        steps--;
    if (sim_has_faulted())
        return sim_fault_status();
    if (!sim_is_past(point))
        return cudaErrorNotReady;
    catch_up(&host_time, point.time);
    return cudaSuccess;
}

void sim_run_early(void) {
    if (!sim_chance(sim_settings()->early_percent))
        return;
    for (struct sim_stream *stream = streams; stream; stream = stream->next) {
        uint32_t steps = stream->first ? sim_random() % 4 : 0;
        while (steps != 0 && step(stream, false))
            steps--;
    }
}

bool sim_is_busy(void) {
    for (const struct sim_stream *stream = streams; stream; stream = stream->next)
        for (const struct sim_job *job = stream->first; job; job = job->next)
            if (job->action || job->run || job->released)
                return true;
    return false;
}

size_t sim_queued_graph_bytes(int device) {
    size_t most = 0;
    for (const struct sim_stream *stream = streams; stream; stream = stream->next)
        for (const struct sim_job *job = stream->first; job; job = job->next)
            if (stream->device == device && job->graph_bytes > most)
                most = job->graph_bytes;
    return most;
}

void sim_reset_streams(void) {
    host_time = 0;
    while (streams) {
        struct sim_stream *stream = streams;
        streams = stream->next;
        while (stream->first)
            retire_first(stream);
        heap_private_free(stream->frontier.nodes);
        heap_private_free(stream);
    }
}

/* A caller that makes whatever calls the input says to one context, and keeps only its own side of
 * the contract. It does not predict which calls fail. It reads from the counters which epochs have
 * run, and runs those on the serial reference of random/statement.h. */
#ifndef STF_TESTS_FUZZ_API_CALLER_H
#define STF_TESTS_FUZZ_API_CALLER_H

#include "fuzz/target.h"
#include "random/statement.h"

/* A move makes one call or a few, and logs this many at most, counting its regions' ends. */
enum { STATEMENTS_PER_MOVE = 5 };
enum { MAX_MOVES = 400, MAX_HANDLES = 64, MAX_KEPT = 4, MAX_GPUS = 4 };
enum { MAX_SPAN = 1024, POOL_BYTES = 2 * MAX_SPAN };
enum { REFERENCE_BYTES = MEMORY_KINDS * POOL_BYTES + MAX_HANDLES * MAX_SPAN };

/* Handles stay in the list after they have ended, to be used by mistake. */
struct handle {
    stf_data data;
    stf_data_params params;   /* with the shape that the library gave */
    struct elements elements; /* all zero if it has none, or is too large to be allocated */
    int64_t origin[STF_MAX_RANK];
    struct handle *whole; /* itself, unless it is a tile */
    bool live;
    bool no_write_back;
};

struct split {
    stf_tiles tiles;
    struct handle *whole;
    size_t sizes[STF_MAX_RANK];
    bool live;
};

struct kept {
    stf_recording recording;
    struct statements statements;
    bool live;
};

struct read {
    stf_event event;
    bool is_open; /* the library may still write `found` */
    struct mix_layout layout;
    unsigned char found[MAX_SPAN], expected[MAX_SPAN], known[MAX_SPAN];
};

struct departure {
    enum { NOT_DEPARTING, DEPARTING, GIVEN_BACK } state;
    const void *memory;
    struct elements elements;
    bool read_only, no_write_back;
};

struct caller {
    struct input *in;
    struct caller *other;
    stf_context *ctx;

    /* Memory of each kind to wrap, which the reference's first bytes stand for. */
    unsigned char *pools[MEMORY_KINDS];
    cudaStream_t lent_stream, side_stream;
    cudaStream_t gpu_streams[MAX_GPUS]; /* by ordinal, and NULL for a GPU that is not there */
    cudaEvent_t event;
    size_t allocator_room, allocator_held;

    struct handle handles[MAX_HANDLES];
    struct split splits[MAX_KEPT];
    struct kept recordings[MAX_KEPT];
    unsigned handle_count, split_count, recording_count;
    const stf_loop *text_loop;
    stf_event events[MAX_KEPT];
    struct read reads[MAX_KEPT];
    struct departure departures[MAX_KEPT];
    stf_export held_export;
    bool is_eager;
    int ordinals[MAX_GPUS]; /* of its devices. The caller's CUfunctions belong to GPU 0 */

    struct {
        unsigned regions, places;
        bool recording;
    } open;

    /* The call in hand. */
    bool discards;            /* it drops the pending epoch on purpose */
    bool must_fail;           /* it has been given something that is never right */
    bool ran_in_part;         /* an error has said so */
    struct statements replay; /* the recording that it launches */

    uint64_t epochs, pending_tasks; /* as last counted */
    bool epoch_has_refusal;
    bool has_block_memory; /* in some launch, which on the host allocates it as it runs */
    bool has_met_failure;  /* one that was injected */
    size_t pending_from, statement_count;

    /* These last are too large to clear for each input. */
    struct statement statements[STATEMENTS_PER_MOVE * MAX_MOVES];
    _Alignas(uint32_t) unsigned char bytes[REFERENCE_BYTES];
    unsigned char known[REFERENCE_BYTES];
};

/* Every status goes through one of these. They check its message, and bring the reference up to
 * date. A task's statement is logged whether or not it was refused, unless it is NULL. */
#define CALL(c, call) note_call((c), (call), #call)
#define TASK(c, statement, call) note_task((c), (statement), (call), #call)
stf_status note_call(struct caller *c, stf_status status, const char *call);
stf_status note_task(struct caller *c, const struct statement *statement, stf_status status,
                     const char *call);

/* Checks the memory that has been given back since the last call, once the reference is up to date.
 */
void follow_departures(struct caller *c, bool written_back);

/* Returns whether an allocation or a CUDA call has been made to fail. */
bool stop_failing(struct caller *c);

/* For a call that fails by returning a null value. */
stf_status status_if_null(const struct caller *c, bool is_null);

/* Kinds for what the reference is not to run: a task with no effect, one whose last operand becomes
 * unknown, and a destroy, whose datum is unknown from the end of the epoch whichever regions run.
 */
extern const struct kind idle_kind, racing_kind, destroy_kind;

/* For statements that the library has run. */
void expect(struct statements list);

/* Compares the known elements with memory of the given layout. */
void check_elements(const struct elements *expected, const void *memory,
                    const struct mix_layout *layout);

/* The reference's elements from byte `start` on. */
struct elements elements_from(struct caller *c, size_t start, struct mix_layout layout);

void log_statement(struct caller *c, const struct statement *statement);
struct statements take_pending(struct caller *c);

/* A handle that has not ended, or by mistake any other, which sets must_fail. */
struct handle *take_handle(struct caller *c);

/* The same, but where there is one, of elements of this size, and as many unless `count` is 0. */
struct handle *take_handle_like(struct caller *c, size_t element_size, size_t count);

/* stf_in, stf_out or stf_inout of the handle, or by mistake nothing of the kind. */
stf_arg take_access(struct caller *c, const struct handle *handle);

/* The same, now and then with stf_placed. */
stf_arg take_placed_access(struct caller *c, const struct handle *handle);

/* 0, or by mistake not, which sets must_fail. */
uint64_t take_reserved(struct caller *c);

stf_site take_site(struct caller *c);
stf_place take_place(struct caller *c);
stf_place take_grid(struct caller *c);

/* The host, managed memory or one of the context's devices. */
stf_place take_data_place(struct caller *c);

/* The caller's stream for work outside stf. */
cudaStream_t outside_stream(const struct caller *c);

/* Writing read-only data sets must_fail. */
struct operand operand_of(struct caller *c, const struct handle *handle, uint32_t mode);

/* Of a shape that the library gave, or SIZE_MAX if that overflows. */
size_t span_of(const stf_shape *shape);

/* Of a shape that the library gave, where a stride of 0 repeats the elements. */
struct mix_layout layout_of_given(const stf_shape *shape);

#endif

/* A program that is swept from creating its context to destroying it, beside the serial
 * reference of random/statement.h.
 *
 * A call must succeed, or report the injected failure with its status and cause, and leave the data
 * as stf/status.h promises. After a report a passing failure is lifted, and the call must succeed
 * when it is made again. A lasting one stays to the end: the program goes on regardless, and
 * whatever it is then told has succeeded must still be right. */
#ifndef STF_TESTS_FAULTS_LIFE_H
#define STF_TESTS_FAULTS_LIFE_H

#include "api/steps.h"
#include "random/statement.h"
#include "sweep.h"

enum { OWNED = MEMORY_KINDS, MAX_ARRAYS = 6, MAX_VERSIONS = 32 };

/* N words. */
struct array {
    stf_data data;
    uint32_t *memory; /* NULL if it is owned */
    int kind;
    struct elements expected;
    uint64_t versions[MAX_VERSIONS]; /* digests of all the contents that it has had */
    size_t version_count;
    bool frozen;
    bool departs; /* its handle is gone, and its write-back is still owed */
    bool unwritten;
    bool in_doubt; /* unwritten, or as it was */
};

struct life {
    struct trial *trial;
    stf_context *ctx;
    stf_context_params params; /* for begin_context */
    cudaStream_t stream;       /* one of the caller's */
    cudaEvent_t event;
    const stf_loop *text_loop;

    struct array arrays[MAX_ARRAYS];
    size_t array_count;
    size_t first_target; /* of an epoch's moves, which take the arrays in turn */

    struct error_log *log;
    unsigned errors_seen;
    bool has_failed;
    bool has_background_tasks; /* whose failure a later submit reports, though its epoch runs */
    bool is_all_or_nothing;    /* no epoch may run in part, unless CUDA fails for good */
    uint64_t epochs;           /* that the reference has run, in the automatic mode */
    bool allocator_refused;    /* so lack of memory is a fair report of any failure */
};

/* Performs statements that change x in a way that depends on `amount`, and checks no status.
 * Returns that of the last to write x. */
typedef stf_status move(struct life *life, struct operand x, uint32_t amount);

/* Records the statement, for the reference to run if its epoch does. */
stf_status perform(struct life *life, const struct statement *s);

/* The same, for a statement that the caller records in some other way. */
void intend(const struct statement *s);

/* Runs statements on the reference, as they have run in the library. */
void expect(struct life *life, struct statements list);

struct operand operand_of(const struct array *array);

/* New owned words, up to N. Only the latest few may be in use. */
struct operand create_temporary(struct life *life, size_t count);

/* Takes (move, ...) and gives a list that ends in NULL. */
#define MOVES(...) ((move *const[]){__VA_ARGS__, NULL})

/* Defines a test, for SWEEP_TEST, from the body of a function that takes `life`. */
#define LIFE(name) LIFE_UNDER(name, ALL_FAILURES, sweep_rehearsed)
#define LIFE_UNDER(name, failures, sweeper)                                                        \
    static void name##_lives(struct life *life);                                                   \
    static void name(void **state) {                                                               \
        const struct story story = {name##_lives};                                                 \
        assert_int_not_equal(sweeper(*state, (failures), live, &story).all, 0);                    \
    }                                                                                              \
    static void name##_lives(struct life *life)

struct story {
    void (*tell)(struct life *life);
};
void live(struct trial *trial);

/* Makes the call, and once more if it has reported a passing failure. */
#define ATTEMPT(life, call)                                                                        \
    while (must_repeat((life), (call)))                                                            \
    continue
bool must_repeat(struct life *life, stf_status status);

/* For the calls of a shared cache, which have no context to leave a message in. */
void check_bare_status(const struct life *life, stf_status status);

/* Both check their calls. Ending also checks what was written back, and forgets the arrays. */
void begin_context(struct life *life);
void end_context(struct life *life);

/* `kind` is OWNED or a kind of memory. */
struct array *add_array(struct life *life, int kind, size_t stride);
void destroy_array(struct life *life, struct array *array);

/* Reads every array, and compares it with the reference. */
void read_arrays(struct life *life);

/* Records the moves and submits them. */
void run_epoch(struct life *life, move *const *moves, uint32_t amount);

/* Records the moves and discards them. */
void discard_epoch(struct life *life, move *const *moves, uint32_t amount);

/* Records the moves, exports them, and launches the graph twice. A NULL stream asks for a new
 * graph, and any other is captured. */
void export_epoch(struct life *life, move *const *moves, cudaStream_t captured);

/* run_epoch in two steps. */
struct recording {
    stf_recording handle;
    move *const *moves;
    struct statements statements;
};
struct recording record_recording(struct life *life, move *const *moves);
void launch_recording(struct life *life, struct recording recording);

/* Calls between these two never fail by injection, and do not count. */
void pause_failures(struct life *life);
void resume_failures(struct life *life);

/* Shows that the program reaches the feature that it is about, when nothing fails. */
#define assert_counted(life, counter)                                                              \
    assert_true((life)->trial->fired || counters_of((life)->ctx).counter != 0)

#endif

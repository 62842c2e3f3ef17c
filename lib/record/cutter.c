#include "lib/record/cutter.h"

#include "lib/base/hash.h"
#include "lib/ir/encoding.h"

#include <stdlib.h>

enum {
    REMEMBERED = 1 << 14, /* statements; a period can be half as long */
    LEAST_EVIDENCE = 32,  /* statements that must repeat */
    LEAST_TASKS = 32,     /* that make a launch's own cost small */
    FIRST_GUESS = 64,     /* tasks of an epoch without a period; later ones double */
    LARGEST_GUESS = 1024,
    SAMPLES = 8,   /* statements whose last occurrence suggests a length for epochs */
    COMPARED = 512 /* statements that judge one */
};

/* Each level's hash takes in those before it. */
enum level { STRUCTURE, DATA, VALUES, LEVELS };

struct statement {
    uint64_t hashes[LEVELS];
    size_t data_count; /* just before it */
};

/* Positions count the statements from the context's first. */
struct stfi_cutter {
    uint64_t position;
    uint64_t steady_since; /* the period has held, or the last one has been broken */
    uint64_t next_search;
    uint64_t last_whole_search; /* over all that is remembered */

    uint32_t period; /* 0 if there is none */
    uint32_t length; /* a multiple of it */
    uint64_t
        origin; /* of the epochs; once `is_settled`, they end a multiple of `length` after it */
    bool is_settled;
    uint32_t guess;

    /* Of the pending epoch. */
    size_t key_words;
    size_t value_bytes;
    uint32_t task_count;
    bool has_region; /* which may be a long run by itself */
    bool was_cut;
    size_t first_data_count;

    struct statement statements[REMEMBERED];
    uint32_t matches[REMEMBERED]; /* working space */
};

struct stfi_cutter *stfi_cutter_create(void) {
    struct stfi_cutter *cutter = calloc(1, sizeof *cutter);
    if (cutter) {
        cutter->next_search = LEAST_EVIDENCE;
        cutter->guess = FIRST_GUESS;
    }
    return cutter;
}

/* Of the statement that many before the latest. */
static uint64_t hash_back(const struct stfi_cutter *c, uint32_t back, enum level level) {
    return c->statements[(c->position - 1 - back) % REMEMBERED].hashes[level];
}

/* Returns the period that covers most of the latest statements, at least twice, or 0. This is the Z
 * algorithm: matches[lag] counts the latest that equal those so far before them. */
static uint32_t find_period(struct stfi_cutter *c, uint32_t window, uint32_t *covered) {
    uint32_t period = 0;
    *covered = LEAST_EVIDENCE - 1;
    for (uint32_t lag = 1, left = 0, right = 0; 2 * lag <= window; lag++) {
        uint32_t count = lag < right ? c->matches[lag - left] : 0;
        count = lag < right && count > right - lag ? right - lag : count;
        while (lag + count < window &&
               hash_back(c, count, STRUCTURE) == hash_back(c, lag + count, STRUCTURE))
            count++;
        c->matches[lag] = count;
        if (lag + count > right) {
            left = lag;
            right = lag + count;
        }
        if (count >= lag && lag + count > *covered) {
            *covered = lag + count;
            period = lag;
        }
    }
    return period;
}

static uint32_t count_equal(const struct stfi_cutter *c, uint32_t lag, uint32_t compared,
                            enum level level) {
    uint32_t count = 0;
    for (uint32_t back = 0; back < compared; back++)
        count += hash_back(c, back, level) == hash_back(c, back + lag, level);
    return count;
}

/* The multiple of `unit` at which clearly more statements repeat at this level, or else `unit`. */
static uint32_t refine(const struct stfi_cutter *c, uint32_t unit, uint32_t covered,
                       enum level level) {
    const uint32_t compared = covered / 2 < COMPARED ? covered / 2 : COMPARED;
    uint32_t best = unit;
    uint32_t most = count_equal(c, unit, compared, level);
    for (uint32_t sample = 0; sample < SAMPLES; sample++) {
        const uint32_t back = (uint32_t)(stfi_hash_word(sample) % compared);
        uint32_t lag = unit;
        while (2 * lag <= covered && hash_back(c, back, level) != hash_back(c, back + lag, level))
            lag += unit;
        const uint32_t count = 2 * lag <= covered ? count_equal(c, lag, compared, level) : 0;
        if (count > most + compared / SAMPLES) {
            most = count;
            best = lag;
        }
    }
    return best;
}

/* Searches come at doubling distances. One looks further back than the last break only when enough
 * statements have come to pay for that, as an outer loop's period takes in such breaks. */
static void search(struct stfi_cutter *c) {
    const uint32_t known = c->position < REMEMBERED ? (uint32_t)c->position : REMEMBERED;
    const uint64_t steady = c->position - c->steady_since;
    const bool is_whole = steady >= known || 2 * (c->position - c->last_whole_search) >= known;
    uint32_t covered = 0;
    const uint32_t period = find_period(c, is_whole ? known : (uint32_t)steady, &covered);
    c->last_whole_search = is_whole ? c->position : c->last_whole_search;
    if (period != 0 && period != c->period) {
        c->steady_since = c->position - covered;
        c->origin = c->origin > c->steady_since ? c->origin : c->steady_since;
        c->is_settled = false;
    }
    c->period = period;
    c->length = period != 0 ? refine(c, refine(c, period, covered, DATA), covered, VALUES) : 0;

    const uint64_t distance = c->position - c->steady_since;
    const bool is_last = period != 0 && distance >= REMEMBERED;
    c->next_search = is_last
                         ? UINT64_MAX
                         : c->position + (distance < REMEMBERED / 2 ? distance : REMEMBERED / 2);
}

/* Moves the origin on to the first place where the fewest data exist. */
static void settle(struct stfi_cutter *c) {
    const uint64_t start = c->position - c->period;
    const uint64_t shift = (c->origin % c->period + c->period - start % c->period) % c->period;
    size_t fewest = SIZE_MAX;
    uint32_t best = 0;
    for (uint32_t offset = 0; offset < c->period; offset++) {
        const size_t count =
            c->statements[(start + (shift + offset) % c->period) % REMEMBERED].data_count;
        best = count < fewest ? offset : best;
        fewest = count < fewest ? count : fewest;
    }
    c->origin += best;
    c->is_settled = true;
}

void stfi_cutter_follow(struct stfi_cutter *c, const struct stfi_epoch *epoch, size_t data_count) {
    if (epoch->task_count != 0)
        return;
    if (!c->was_cut && c->task_count != 0) { /* the caller has ended it, and is likely to again */
        c->origin = c->position;
        c->is_settled = false;
    }
    c->key_words = c->value_bytes = c->task_count = 0;
    c->has_region = c->was_cut = false;
    c->first_data_count = data_count;
}

enum stfi_cut stfi_cutter_decide(struct stfi_cutter *c, const struct stfi_epoch *epoch,
                                 size_t data_count) {
    c->statements[c->position % REMEMBERED].data_count = data_count;
    stfi_cutter_follow(c, epoch, data_count);
    if (c->task_count < LEAST_TASKS && !c->has_region)
        return STFI_NO_CUT;
    if (c->period != 0) {
        if (!c->is_settled)
            settle(c);
        c->was_cut = c->position % c->length == c->origin % c->length;
        return c->was_cut ? STFI_CUT_AT_PERIOD : STFI_NO_CUT;
    }
    const bool has_no_more_data = data_count <= c->first_data_count;
    c->was_cut = (has_no_more_data && (c->task_count >= c->guess || c->has_region)) ||
                 c->task_count >= 2 * c->guess;
    c->guess *= c->was_cut && c->guess < LARGEST_GUESS ? 2 : 1;
    return c->was_cut ? STFI_CUT_TO_KEEP_BUSY : STFI_NO_CUT;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    return ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15U;
}

/* A datum's number, and a loop's traits, depend on where the epoch began. So they are left out. */
static void add_task(struct statement *statement, const struct stfi_epoch *epoch,
                     const struct stfi_table *table, const struct stfi_encoded_task *task,
                     const struct stfi_origin *origin) {
    uint64_t structure =
        mix(statement->hashes[STRUCTURE], (uint64_t)task->kind << 32 | (uint32_t)origin->line);
    uint64_t data = statement->hashes[DATA];
    structure = mix(structure, task->loop ? stfi_task_traits(task).description->serial
                                          : (uintptr_t)origin->file);
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const unsigned mode = stfi_arg_mode(task->args[i]);
        structure = mix(structure, mode != 0 ? mode : task->args[i]);
        const uint32_t slot =
            mode != 0 ? ((const uint32_t *)epoch->used.bytes)[stfi_arg_number(task->args[i])] : 0;
        if (mode != 0 && stfi_datum_is_live(&table->data[slot])) /* and so not scratch */
            data = mix(data, stfi_table_handle(table, &table->data[slot]).id_);
    }
    statement->hashes[STRUCTURE] = structure;
    statement->hashes[DATA] = data;
}

void stfi_cutter_note(struct stfi_cutter *c, const struct stfi_epoch *epoch,
                      const struct stfi_table *table) {
    const struct stfi_key tasks = stfi_epoch_tasks(epoch);
    struct statement *statement = &c->statements[c->position % REMEMBERED];
    statement->hashes[STRUCTURE] = statement->hashes[DATA] = 1;
    while (c->key_words < tasks.word_count) {
        const struct stfi_encoded_task task = stfi_key_task(tasks, c->key_words);
        add_task(statement, epoch, table, &task,
                 (const struct stfi_origin *)epoch->origins.bytes + c->task_count++);
        c->has_region |= task.kind == STFI_REGION_END;
        c->key_words = task.end;
    }
    const size_t value_bytes = epoch->values.size - c->value_bytes;
    statement->hashes[DATA] = mix(statement->hashes[DATA], statement->hashes[STRUCTURE]);
    statement->hashes[VALUES] =
        mix(statement->hashes[DATA],
            value_bytes != 0
                ? stfi_hash_bytes((const char *)epoch->values.bytes + c->value_bytes, value_bytes)
                : 0);
    c->value_bytes = epoch->values.size;
    c->position++;
    c->was_cut = false;

    if (c->period != 0 && hash_back(c, 0, STRUCTURE) != hash_back(c, c->period, STRUCTURE)) {
        c->period = 0;
        c->steady_since = c->position;
        c->next_search = c->position + LEAST_EVIDENCE;
        c->guess = FIRST_GUESS;
    } else if (c->position >= c->next_search) {
        search(c);
    }
}

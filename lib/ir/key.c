/* Comparing keys, and asking about one without decoding it. */
#include "lib/base/hash.h"
#include "lib/ir/encoding.h"

/* All but how large a temporary is. */
static uint32_t without_size(uint32_t state) {
    const uint32_t size_class = stfi_state_size_class(state);
    return state ^ (size_class ^ (size_class != 0)) << STFI_STATE_CAPACITY_SHIFT;
}

uint64_t stfi_key_hash(struct stfi_key key) {
    const uint32_t *states = stfi_key_states(key);
    uint64_t hash = stfi_hash_bytes(key.words, stfi_key_task_words(key) * sizeof *key.words);
    for (const uint32_t *word = states; word < key.words + key.word_count; word++)
        hash = (hash << 23 | hash >> 41) * 3 +
               (word < states + stfi_key_datum_count(key) ? without_size(*word) : *word);
    return stfi_hash_word(hash);
}

enum stfi_fit stfi_key_fit(struct stfi_key known, struct stfi_key wanted) {
    const size_t first = stfi_key_task_words(wanted);
    const size_t end = first + stfi_key_datum_count(wanted);
    if (known.word_count != wanted.word_count ||
        memcmp(known.words + end, wanted.words + end,
               (wanted.word_count - end) * sizeof *wanted.words) != 0 ||
        memcmp(known.words, wanted.words, first * sizeof *wanted.words) != 0)
        return STFI_DIFFERS;
    enum stfi_fit fit = STFI_FITS;
    for (size_t i = first; i < end; i++) {
        if (without_size(known.words[i]) != without_size(wanted.words[i]))
            return STFI_DIFFERS;
        fit = wanted.words[i] > known.words[i] ? STFI_OUTGROWS : fit;
    }
    return fit;
}

void stfi_key_make_room(uint32_t *words, struct stfi_key other) {
    const size_t first = stfi_key_task_words(other);
    for (size_t i = first; i < first + stfi_key_datum_count(other); i++)
        words[i] = other.words[i] > words[i] ? other.words[i] : words[i];
}

unsigned stfi_key_kinds(struct stfi_key tasks) {
    unsigned kinds = 0;
    for (size_t start = 0; start < tasks.word_count;) {
        const struct stfi_encoded_task task = stfi_key_task(tasks, start);
        kinds |= 1U << task.kind | (task.placed ? STFI_SOME_ARE_PLACED : 0);
        start = task.end;
    }
    return kinds;
}

bool stfi_key_can_run_in_order(struct stfi_key key) {
    const unsigned needs_graph = 1 << STFI_STREAM_CAPTURED | 1 << STFI_STREAM_PURE |
                                 1 << STFI_STREAM_UNCAPTURED | 1 << STFI_REGION_END |
                                 STFI_SOME_ARE_PLACED;
    return !stfi_key_is_multi_device(key) && !stfi_key_spills(key) &&
           !(stfi_key_kinds((struct stfi_key){key.words, stfi_key_task_words(key)}) & needs_graph);
}

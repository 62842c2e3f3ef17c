#include "lib/cache/history.h"

#include <stdlib.h>

enum { SETS = 1024, WAYS = 4 };

/* A graph costs about three times as much as running in order. So building one at first sight pays
 * while two in three structures come again. A program may begin with 16 that do not. */
enum {
    NEW_WEIGHT = 2,
    RETURN_WEIGHT = 3,
    TOO_MUCH_DOUBT = 16 * NEW_WEIGHT,
    MOST_DOUBT = 2 * TOO_MUCH_DOUBT
};

/* The place that has the hash, or else the stalest that could. */
static struct stfi_sighting *place_for(const struct stfi_history *history, uint64_t hash) {
    struct stfi_sighting *const set = history->sightings + hash % SETS * WAYS;
    struct stfi_sighting *stalest = set;
    for (struct stfi_sighting *place = set; place < set + WAYS; place++) {
        if (place->hash == hash)
            return place;
        stalest = place->time < stalest->time ? place : stalest;
    }
    return stalest;
}

const struct stfi_sighting *stfi_history_find(const struct stfi_history *history, uint64_t hash) {
    const struct stfi_sighting *place = history->sightings ? place_for(history, hash) : NULL;
    return place && place->time != 0 && place->hash == hash ? place : NULL;
}

void stfi_history_add(struct stfi_history *history, struct stfi_sighting sighting) {
    if (!history->sightings)
        history->sightings = calloc((size_t)SETS * WAYS, sizeof *history->sightings);
    if (history->sightings)
        *place_for(history, sighting.hash) = sighting;
}

void stfi_history_note_new(struct stfi_history *history) {
    history->doubt += history->doubt < MOST_DOUBT ? NEW_WEIGHT : 0;
}

void stfi_history_note_return(struct stfi_history *history) {
    history->doubt -= history->doubt < RETURN_WEIGHT ? history->doubt : RETURN_WEIGHT;
}

bool stfi_history_expects_returns(const struct stfi_history *history) {
    return history->doubt < TOO_MUCH_DOUBT;
}

void stfi_history_clear(struct stfi_history *history) {
    free(history->sightings);
    *history = (struct stfi_history){0};
}

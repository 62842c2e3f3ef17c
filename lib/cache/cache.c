#include "lib/cache/cache.h"

#include <stdlib.h>
#include <string.h>

/* The link to an entry of the tree; for NULL, the empty link where one with this hash belongs. */
static struct stfi_entry **link_to(struct stfi_cache *cache, const struct stfi_entry *entry,
                                   uint64_t hash) {
    struct stfi_entry **link = &cache->root;
    for (; *link && *link != entry; hash >>= 1)
        link = &(*link)->branches[hash & 1];
    return link;
}

/* Any entry below it has the bits that lead here, so a leaf can take its place. */
static void unlink_from_tree(struct stfi_cache *cache, struct stfi_entry *entry) {
    struct stfi_entry **link = link_to(cache, entry, entry->hash);
    struct stfi_entry **to_leaf = link;
    struct stfi_entry *leaf = entry;
    for (; leaf->branches[0] || leaf->branches[1]; leaf = *to_leaf)
        to_leaf = &leaf->branches[!leaf->branches[0]];
    *to_leaf = NULL;
    if (leaf != entry) {
        memcpy(leaf->branches, entry->branches, sizeof leaf->branches);
        *link = leaf;
    }
}

static void unlink_from_order(struct stfi_cache *cache, struct stfi_entry *entry) {
    if (entry == cache->newest)
        cache->newest = entry->older;
    if (entry->newer)
        entry->newer->older = entry->older;
    if (entry == cache->oldest)
        cache->oldest = entry->newer;
    if (entry->older)
        entry->older->newer = entry->newer;
}

static void link_as_newest(struct stfi_cache *cache, struct stfi_entry *entry) {
    entry->unchecked_wraps = UINT64_MAX;
    entry->newer = NULL;
    entry->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
}

static bool has_key(const struct stfi_entry *entry, struct stfi_key key) {
    return entry->key.word_count == key.word_count &&
           memcmp(entry->key.words, key.words, key.word_count * sizeof *key.words) == 0;
}

struct stfi_lookup stfi_cache_find(struct stfi_cache *cache, struct stfi_key key) {
    /* A loop repeats its last shape, and comparing is faster than hashing. */
    if (cache->newest && has_key(cache->newest, key)) {
        cache->newest->unchecked_wraps = UINT64_MAX;
        return (struct stfi_lookup){.entry = cache->newest, .fit = STFI_FITS};
    }

    const uint64_t hash = stfi_key_hash(key);
    uint64_t bits = hash;
    for (struct stfi_entry *entry = cache->root; entry;
         entry = entry->branches[bits & 1], bits >>= 1) {
        const enum stfi_fit fit =
            entry->hash == hash ? stfi_key_fit(entry->key, key) : STFI_DIFFERS;
        if (fit != STFI_DIFFERS) {
            unlink_from_order(cache, entry);
            link_as_newest(cache, entry);
            return (struct stfi_lookup){entry, fit, hash};
        }
    }
    return (struct stfi_lookup){.hash = hash};
}

struct stfi_entry *stfi_cache_add(struct stfi_cache *cache, struct stfi_key key,
                                  struct stfi_lookup found) {
    const size_t size = key.word_count * sizeof *key.words;
    struct stfi_entry *entry = calloc(1, sizeof *entry + size);
    if (!entry)
        return NULL;
    entry->key = (struct stfi_key){memcpy(entry + 1, key.words, size), key.word_count};
    entry->hash = found.hash;
    if (found.entry) {
        stfi_key_make_room((uint32_t *)(entry + 1), found.entry->key);
        stfi_cache_remove(cache, found.entry);
    }
    *link_to(cache, NULL, found.hash) = entry;
    link_as_newest(cache, entry);
    cache->entry_count++;
    return entry;
}

void stfi_cache_remove(struct stfi_cache *cache, struct stfi_entry *entry) {
    unlink_from_tree(cache, entry);
    unlink_from_order(cache, entry);
    if (entry->trusted_at)
        *entry->trusted_at = NULL;
    cache->entry_count--;
    cache->bytes -= entry->counted_bytes;
    stfi_tuner_clear(&entry->tuner, cache->backend);
    free(entry);
}

void stfi_cache_recount(struct stfi_cache *cache, struct stfi_entry *entry) {
    cache->bytes -= entry->counted_bytes;
    entry->counted_bytes = sizeof *entry + entry->key.word_count * sizeof *entry->key.words;
    for (int i = 0; i < STFI_FORMS; i++)
        entry->counted_bytes += entry->tuner.forms[i] ? stfi_form_bytes(entry->tuner.forms[i]) : 0;
    cache->bytes += entry->counted_bytes;
}

static bool has_copy_nodes(const struct stfi_form *form) {
    bool found = false;
    for (unsigned i = 0; i < form->variant_count; i++)
        found |= form->variants[i].executable->has_copy_nodes;
    return found;
}

/* Only a launch adds to an entry's wraps, and it makes that entry the newest. So the search ends
 * at the first entry that has not been launched since it was last checked for these. */
void stfi_cache_forget_wraps(struct stfi_cache *cache, uint64_t wraps, enum stfi_forgetting which) {
    for (struct stfi_entry *entry = cache->newest; entry && (entry->unchecked_wraps & wraps);
         entry = entry->older) {
        entry->unchecked_wraps &= ~wraps;
        for (int i = 0; i < STFI_FORMS; i++) {
            struct stfi_form *form = entry->tuner.forms[i];
            if (!form || !(form->copied_wraps & wraps) ||
                (which == STFI_WITH_COPY_NODES && !has_copy_nodes(form)))
                continue;
            form->lost_variants |= form->variant_count != 0;
            stfi_form_keep_variants(form, cache->backend, 0);
            form->copied_wraps = 0;
        }
        stfi_cache_recount(cache, entry);
    }
}

static void evict(struct stfi_cache *cache, struct stfi_entry *entry) {
    stfi_history_add(&cache->history, (struct stfi_sighting){entry->hash, entry->last_launch,
                                                             entry->counted_bytes, true});
    cache->evictions++;
    stfi_cache_remove(cache, entry);
}

static void take_on_trust(struct stfi_cache *cache, struct stfi_entry *entry) {
    struct stfi_entry **place = &cache->trusted[cache->next_trusted++ % STFI_MOST_ON_TRUST];
    if (*place && !(*place)->has_returned && cache->settings.max_entries == 0)
        evict(cache, *place);
    else if (*place)
        (*place)->trusted_at = NULL;
    *place = entry;
    entry->trusted_at = place;
}

void stfi_cache_enforce_limits(struct stfi_cache *cache) {
    if (cache->refuses_newest && cache->newest)
        stfi_cache_remove(cache, cache->newest);
    cache->refuses_newest = false;
    if (cache->settings.disabled)
        stfi_cache_clear(cache);
    if (cache->newest && !cache->newest->has_returned && !cache->newest->trusted_at)
        take_on_trust(cache, cache->newest);
    while (cache->entry_count > 1 && (cache->entry_count > stfi_cache_most_entries(cache) ||
                                      cache->bytes > cache->settings.max_bytes))
        evict(cache, cache->oldest);
}

void stfi_cache_evict(struct stfi_cache *cache, size_t count) {
    for (; count != 0 && cache->oldest; count--)
        evict(cache, cache->oldest);
}

void stfi_cache_evict_temporaries(struct stfi_cache *cache, size_t bytes) {
    for (struct stfi_entry *next = cache->oldest; next;) {
        struct stfi_entry *entry = next;
        const struct stfi_form *form = entry->tuner.forms[STFI_INCUMBENT];
        next = entry->newer;
        if (form && form->is_graph && form->plan.arena_size > bytes)
            evict(cache, entry);
    }
}

void stfi_cache_clear(struct stfi_cache *cache) {
    while (cache->oldest)
        stfi_cache_remove(cache, cache->oldest);
    stfi_history_clear(&cache->history);
}

void stfi_cache_drop_outdated(struct stfi_cache *cache) {
    const bool capped = cache->backend->memory.cap != 0;
    if (cache->made_with.passes_off != cache->optimiser.passes_off ||
        cache->made_with.times_all != cache->optimiser.times_all ||
        cache->made_under_cap != capped || cache->made_polled != cache->backend->polls ||
        cache->settings.disabled)
        stfi_cache_clear(cache);
    cache->made_with = cache->optimiser;
    cache->made_under_cap = capped;
    cache->made_polled = cache->backend->polls;
}

static stf_cache_params with_defaults(const stf_cache_params *settings) {
    return (stf_cache_params){
        .disabled = settings->disabled,
        .max_entries = settings->max_entries,
        .max_bytes = settings->max_bytes ? settings->max_bytes : (size_t)1 << 30,
        .max_variants = settings->max_variants ? settings->max_variants : 4,
        .admit = settings->admit,
        .admit_user = settings->admit_user,
    };
}

void stfi_cache_reset(struct stfi_cache *cache) {
    cache->settings = with_defaults(&(stf_cache_params){0});
    const size_t first = offsetof(struct stfi_cache, refuses_newest);
    memset((char *)cache + first, 0, sizeof *cache - first);
}

void stfi_cache_configure(struct stfi_cache *cache, const stf_cache_params *settings) {
    cache->settings = with_defaults(settings);
    for (struct stfi_entry *entry = cache->newest; entry; entry = entry->older) {
        for (int i = 0; i < STFI_FORMS; i++)
            if (entry->tuner.forms[i])
                stfi_form_keep_variants(entry->tuner.forms[i], cache->backend,
                                        cache->settings.max_variants);
        stfi_cache_recount(cache, entry);
    }
    stfi_cache_enforce_limits(cache);
}

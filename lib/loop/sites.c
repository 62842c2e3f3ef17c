#include "lib/loop/sites.h"

#include "lib/base/hash.h"

#include <stdlib.h>

struct stfi_kept_site {
    struct stfi_kept_site *next;
    const char *name, *file; /* each is NULL, or in the text */
    char text[];
};

static size_t size_of(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static bool equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool stfi_sites_keep(struct stfi_sites *sites, stf_site *site) {
    const size_t name_size = size_of(site->name);
    const size_t file_size = size_of(site->file);
    if (name_size + file_size == 0)
        return true;
    struct stfi_kept_site **link =
        &sites->buckets[stfi_hash_bytes(site->name, name_size) % STFI_SITE_BUCKETS];
    while (*link && !(equal((*link)->name, site->name) && equal((*link)->file, site->file)))
        link = &(*link)->next;
    if (!*link) {
        struct stfi_kept_site *kept = calloc(1, sizeof *kept + name_size + file_size);
        if (!kept)
            return false;
        kept->name = site->name ? memcpy(kept->text, site->name, name_size) : NULL;
        kept->file = site->file ? memcpy(kept->text + name_size, site->file, file_size) : NULL;
        *link = kept;
    }
    site->name = (*link)->name;
    site->file = (*link)->file;
    return true;
}

void stfi_sites_free(struct stfi_sites *sites) {
    for (size_t b = 0; b < STFI_SITE_BUCKETS; b++) {
        while (sites->buckets[b]) {
            struct stfi_kept_site *kept = sites->buckets[b];
            sites->buckets[b] = kept->next;
            free(kept);
        }
    }
}

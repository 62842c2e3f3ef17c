#include "lib/passes/kernels.h"

#include "lib/base/hash.h"
#include "lib/codegen/generate.h"

#include <stdlib.h>

struct stfi_kernel_entry {
    struct stfi_kernel_entry *next;
    struct stfi_generated kernel;
    struct stfi_text text;
    const struct stfi_description *leader; /* NULL unless it counts towards the bound */
    size_t identity_size;
    unsigned char identity[];
};

static bool may_lead_another(const struct stfi_kernel_table *table,
                             const struct stfi_description *leader) {
    unsigned led = 0;
    for (size_t b = 0; b < STFI_KERNEL_BUCKETS; b++)
        for (const struct stfi_kernel_entry *entry = table->buckets[b]; entry; entry = entry->next)
            led += entry->leader == leader;
    return led < STFI_MOST_GROUPS_LED;
}

static void destroy(struct stfi_kernel_entry *entry) {
    for (struct stfi_shape_choice *choice = entry->kernel.choices, *next = NULL; choice;
         choice = next) {
        next = choice->next;
        free(choice);
    }
    stfi_buffer_free(&entry->text.buffer);
    free(entry);
}

/* A batched kernel is a second form of a group that has been counted. */
static stf_status add(struct stfi_kernel_table *table, const struct stfi_kernel *tree,
                      struct stfi_kernel_entry **link, struct stfi_error *error) {
    const bool is_batched = stfi_kernel_is_batched(tree);
    const struct stfi_description *leader =
        stfi_kernel_is_in_place(tree) || is_batched ? NULL : tree->stages[0].description;
    if (leader && !may_lead_another(table, leader))
        return STF_OK;
    struct stfi_kernel_entry *entry = calloc(1, sizeof *entry + table->identity.size);
    if (!entry)
        return stfi_fail_host_memory(error, "a kernel's source");
    entry->kernel =
        (struct stfi_generated){.grid = tree->grid, .wide = tree->wide, .iterates = tree->iterates};
    entry->kernel.threads = stfi_fixed_threads(tree);
    if (stfi_grid_is_strips(tree->grid))
        entry->kernel.strips = tree->strips.shape;
    entry->leader = leader;
    entry->identity_size = table->identity.size;
    memcpy(entry->identity, table->identity.bytes, entry->identity_size);
    const stf_status status = stfi_generate(tree, &entry->text, &entry->kernel.program, error);
    entry->kernel.program.optional = leader || is_batched;
    if (status == STF_OK)
        *link = entry;
    else
        destroy(entry);
    return status;
}

static stf_status verify(const struct stfi_kernel_entry *entry, const struct stfi_kernel *tree,
                         struct stfi_error *error) {
    struct stfi_text text = {0};
    struct stfi_program program;
    stf_status status = stfi_generate(tree, &text, &program, error);
    if (status == STF_OK && strcmp(program.text, entry->kernel.program.text) != 0)
        status = stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                           "stf has a bug: two kernels named %s have one identity", program.kernel);
    stfi_buffer_free(&text.buffer);
    return status;
}

stf_status stfi_kernel_table_find(struct stfi_kernel_table *table, const struct stfi_kernel *tree,
                                  bool verifies, struct stfi_generated **found,
                                  struct stfi_error *error) {
    struct stfi_buffer *identity = &table->identity;
    identity->size = 0;
    if (!stfi_kernel_identify(tree, identity))
        return stfi_fail_host_memory(error, "a kernel's source");
    struct stfi_kernel_entry **link =
        &table->buckets[stfi_hash_bytes(identity->bytes, identity->size) % STFI_KERNEL_BUCKETS];
    while (*link && ((*link)->identity_size != identity->size ||
                     memcmp((*link)->identity, identity->bytes, identity->size) != 0))
        link = &(*link)->next;
    stf_status status = STF_OK;
    if (!*link)
        status = add(table, tree, link, error);
    else if (verifies)
        status = verify(*link, tree, error);
    *found = *link ? &(*link)->kernel : NULL;
    return status;
}

void stfi_kernel_table_clear(struct stfi_kernel_table *table) {
    for (size_t b = 0; b < STFI_KERNEL_BUCKETS; b++) {
        while (table->buckets[b]) {
            struct stfi_kernel_entry *entry = table->buckets[b];
            table->buckets[b] = entry->next;
            destroy(entry);
        }
    }
    stfi_buffer_free(&table->identity);
}

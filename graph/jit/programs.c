#include "graph/jit/programs.h"

#include "graph/device/calls.h"
#include "graph/jit/facts.h"
#include "lib/base/disk.h"
#include "lib/base/hash.h"
#include "lib/exec/job.h"

#include <stdlib.h>
#include <sys/random.h>

enum { BUCKETS = 256 };

/* Random, so that it names one image in every process. */
struct image_name {
    char kind[8];
    unsigned char bytes[16];
};

/* A translation unit's code. */
struct stfi_image {
    struct stfi_image *next; /* of those from the disk cache */
    struct image_name name;
    struct stfi_lock lock;
    cudaLibrary_t library; /* NULL until a device needs it */
    _Alignas(max_align_t) unsigned char bytes[];
};

/* What the disk cache holds for a program. It has no padding. */
struct record {
    struct image_name image;
    struct stfi_code_facts facts;
};

static struct stfi_lock table_lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct stfi_compiled *buckets[BUCKETS];
static struct stfi_image *recalled_images;

/* The table. */

static struct stfi_compiled **link_to(const char *text, struct stfi_nvrtc_options options) {
    struct stfi_compiled **link = &buckets[stfi_hash_bytes(text, strlen(text)) % BUCKETS];
    while (*link && (memcmp(&(*link)->options, &options, sizeof options) != 0 ||
                     strcmp((*link)->text, text) != 0))
        link = &(*link)->next;
    return link;
}

static struct stfi_compiled *create(const struct stfi_program *program,
                                    struct stfi_nvrtc_options options) {
    const size_t size = strlen(program->text) + 1;
    struct stfi_compiled *made = malloc(sizeof *made + size);
    if (!made)
        return NULL;
    *made = (struct stfi_compiled){.options = options, .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
    memcpy(made->name, program->kernel, sizeof made->name);
    memcpy(made->text, program->text, size);
    return made;
}

stf_status stfi_compiled_join(const struct stfi_program *program, int capability, bool syntax_only,
                              struct stfi_compiled **compiled, struct stfi_error *error) {
    const struct stfi_nvrtc_options options = {.capability = capability,
                                               .arithmetic = program->arithmetic,
                                               .cpp20 =
                                                   strstr(program->text, STFI_CPP20_MARK) != NULL,
                                               .syntax_only = syntax_only};
    *compiled = NULL;
    if (!stfi_lock_take(&table_lock))
        return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    struct stfi_compiled **link = link_to(program->text, options);
    *compiled = *link = *link ? *link : create(program, options);
    if (*compiled)
        (*compiled)->users++;
    stfi_lock_release(&table_lock);
    return *compiled ? STF_OK : stfi_fail_host_memory(error, "a compiled loop");
}

void stfi_compiled_leave(struct stfi_compiled *compiled) {
    (void)stfi_lock_take(&table_lock); /* it was not lost when joining */
    if (--compiled->users == 0 && !compiled->is_done) {
        *link_to(compiled->text, compiled->options) = compiled->next;
        free(compiled);
    }
    stfi_lock_release(&table_lock);
}

/* The disk cache. */

static bool write_key(const struct stfi_compiled *compiled, struct stfi_text *key) {
    struct stfi_error ignored; /* compiling meets it again */
    stfi_text_print(key, "program 2\n");
    if (stfi_nvrtc_describe(compiled->options, key, &ignored) != STF_OK)
        return false;
    stfi_text_add(key, compiled->text, strlen(compiled->text));
    return !key->failed;
}

static struct stfi_image *read_image(const struct image_name *name) {
    struct stfi_buffer bytes = {0};
    struct stfi_image *image =
        stfi_disk_get(name, sizeof *name, &bytes) ? malloc(sizeof *image + bytes.size) : NULL;
    if (image) {
        *image = (struct stfi_image){.name = *name, .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
        memcpy(image->bytes, bytes.bytes, bytes.size);
    }
    stfi_buffer_free(&bytes);
    return image;
}

/* Threads that read one image together each keep a copy. */
static struct stfi_image *recall_image(const struct image_name *name) {
    (void)stfi_lock_take(&table_lock); /* it was not lost when joining */
    struct stfi_image *image = recalled_images;
    while (image && memcmp(&image->name, name, sizeof *name) != 0)
        image = image->next;
    stfi_lock_release(&table_lock);
    if (image || !(image = read_image(name)))
        return image;
    (void)stfi_lock_take(&table_lock);
    image->next = recalled_images;
    recalled_images = image;
    stfi_lock_release(&table_lock);
    return image;
}

void stfi_compiled_recall(struct stfi_compiled *compiled) {
    struct stfi_text key = {0};
    struct stfi_buffer value = {0};
    if (write_key(compiled, &key) && stfi_disk_get(key.buffer.bytes, key.buffer.size, &value) &&
        value.size == sizeof(struct record)) {
        const struct record *record = value.bytes;
        compiled->facts = record->facts;
        compiled->image = compiled->options.syntax_only ? NULL : recall_image(&record->image);
        compiled->is_done = compiled->from_disk = compiled->image || compiled->options.syntax_only;
    }
    stfi_buffer_free(&key.buffer);
    stfi_buffer_free(&value);
}

/* The image goes first, so that no record names one that is not there yet. */
static void remember(struct stfi_compiled *const *unit, size_t count, struct stfi_image *image,
                     size_t size) {
    struct record record = {.image.kind = "image 1"};
    if (image) {
        if (getentropy(record.image.bytes, sizeof record.image.bytes) != 0)
            return;
        stfi_disk_put(&record.image, sizeof record.image, image->bytes, size);
    }
    for (size_t i = 0; i < count; i++) {
        struct stfi_text key = {0};
        record.facts = unit[i]->facts;
        if (write_key(unit[i], &key))
            stfi_disk_put(key.buffer.bytes, key.buffer.size, &record, sizeof record);
        stfi_buffer_free(&key.buffer);
    }
}

/* Compiling and loading. */

static void finish(struct stfi_compiled *const *unit, size_t count,
                   const struct stfi_nvrtc_output *output, uint64_t ns) {
    struct stfi_image *image = (struct stfi_image *)(void *)output->block;
    if (image)
        *image = (struct stfi_image){.lock.mutex = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++) {
        unit[i]->is_done = true;
        unit[i]->image = image;
        unit[i]->facts = (struct stfi_code_facts){.compile_ms = (uint32_t)(ns / 1000000),
                                                  .unit_kernels = (uint32_t)count};
        if (image)
            stfi_read_code_facts(unit[i]->name, output->log, image->bytes, output->size,
                                 &unit[i]->facts);
    }
    remember(unit, count, image, output->size);
}

stf_status stfi_compiled_make(struct stfi_compiled *const *unit, size_t count,
                              struct stfi_error *error) {
    struct stfi_text text = {0};
    stfi_text_print(&text, "#include \"" STFI_PRELUDE "\"\n");
    for (size_t i = 0; i < count; i++)
        stfi_text_print(&text, "#define " STFI_SCOPE " stf_scope%zu_\n%s\n#undef " STFI_SCOPE "\n",
                        i, unit[i]->text);
    struct stfi_nvrtc_output output = {.lead = offsetof(struct stfi_image, bytes)};
    const uint64_t start = stfi_host_ns();
    const stf_status status =
        text.failed ? stfi_fail_host_memory(error, "a kernel's source")
                    : stfi_nvrtc_compile(text.buffer.bytes, unit[0]->options, &output, error);
    if (status == STF_OK)
        finish(unit, count, &output, stfi_host_ns() - start);
    else
        free(output.block);
    free(output.log);
    stfi_buffer_free(&text.buffer);
    return status;
}

stf_status stfi_compiled_load(struct stfi_compiled *compiled, struct stfi_error *error) {
    struct stfi_image *image = compiled->image;
    if (compiled->kernel)
        return STF_OK;
    if (!stfi_lock_take(&image->lock))
        return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    cudaLibrary_t library = image->library;
    cudaKernel_t kernel = NULL;
    stf_status status = library ? STF_OK
                                : STFI_CUDA(error, cudaLibraryLoadData, &library, image->bytes,
                                            NULL, NULL, 0, NULL, NULL, 0);
    if (status == STF_OK) {
        image->library = library;
        status = STFI_CUDA(error, cudaLibraryGetKernel, &kernel, library, compiled->name);
    }
    stfi_lock_release(&image->lock);
    compiled->kernel = status == STF_OK ? kernel : NULL;
    return status;
}

#include "object.h"

#include "../heap.h"
#include "lib/base/hash.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

struct path {
    char text[sizeof SIM_JIT_OBJECTS + 64];
};

static struct path path_of(uint64_t key, const char *extension) {
    struct path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 ".%s", SIM_JIT_OBJECTS, key,
                   extension);
    return path;
}

/* A file is written under a name of its own, so no other sees it half done. */
static struct path draft_of(uint64_t key) {
    static atomic_uint count;
    char extension[32];
    (void)snprintf(extension, sizeof extension, "%ld.%u", (long)getpid(), count++);
    return path_of(key, extension);
}

static uint64_t extend(uint64_t key, const void *bytes, size_t size) {
    const uint64_t both[] = {key, stfi_hash_bytes(bytes, size)};
    return stfi_hash_bytes(both, sizeof both);
}

/* A file that cannot be read is for the compiler to report. */
static uint64_t extend_by_file(uint64_t key, const char *path) {
    FILE *file = fopen(path, "r");
    if (!file)
        return key;
    char piece[4096];
    for (size_t size = 0; (size = fread(piece, 1, sizeof piece, file)) != 0;)
        key = extend(key, piece, size);
    (void)fclose(file);
    return key;
}

uint64_t sim_object_key(const char *text) {
    const char *const words[] = {SIM_JIT_COMMAND, text};
    uint64_t key = extend_by_file(0, SIM_JIT_HEADERS "/device.hpp");
    key = extend_by_file(key, SIM_JIT_HEADERS "/device_math.hpp");
    key = extend_by_file(key, SIM_JIT_HEADERS "/module.h");
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        key = extend(key, words[i], strlen(words[i]));
    return key;
}

uint64_t sim_key_extend(uint64_t key, const char *text) {
    return extend(key, text, strlen(text));
}

bool sim_object_exists(uint64_t key) {
    return access(path_of(key, "so").text, R_OK) == 0;
}

static bool write_file(uint64_t key, const char *extension, const void *bytes, size_t size) {
    const struct path draft = draft_of(key);
    FILE *file =
        mkdir(SIM_JIT_OBJECTS, 0777) == 0 || errno == EEXIST ? fopen(draft.text, "w") : NULL;
    if (!file)
        return false;
    const bool written = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written && rename(draft.text, path_of(key, extension).text) == 0;
}

bool sim_answer_write(uint64_t key, const void *bytes, size_t size) {
    return write_file(key, "answer", bytes, size);
}

void *sim_answer_read(uint64_t key) {
    FILE *file = fopen(path_of(key, "answer").text, "r");
    struct stat about;
    void *bytes =
        file && fstat(fileno(file), &about) == 0 ? heap_private_alloc((size_t)about.st_size) : NULL;
    if (bytes && fread(bytes, (size_t)about.st_size, 1, file) != 1) {
        heap_private_free(bytes);
        bytes = NULL;
    }
    if (file)
        (void)fclose(file);
    return bytes;
}

static bool compile(char *source, char *object) {
    char *const words[] = {SIM_JIT_COMMAND, "-I",  SIM_JIT_HEADERS, source,  "-o",
                           object,          "-lm", "-lc",           "-lgcc", NULL};
    pid_t compiler = 0;
    int status = 0;
    errno = posix_spawnp(&compiler, words[0], NULL, NULL, words, environ);
    if (errno != 0)
        return false;
    while (waitpid(compiler, &status, 0) != compiler)
        if (errno != EINTR) /* libFuzzer has a timer's signal */
            return false;
    return status == 0;
}

bool sim_object_build(uint64_t key, const char *text) {
    struct path draft = draft_of(key);
    struct path source = path_of(key, "cpp");
    if (write_file(key, "cpp", text, strlen(text)) && compile(source.text, draft.text) &&
        rename(draft.text, path_of(key, "so").text) == 0)
        return true;
    fprintf(stderr, "the simulated runtime cannot compile %s: %s\n", source.text,
            errno != 0 ? strerror(errno) : "the host's compiler failed");
    return false;
}

struct sim_module *sim_object_load(uint64_t key) {
    void *object = dlopen(path_of(key, "so").text, RTLD_NOW);
    struct sim_module *module = object ? dlsym(object, "sim_module_") : NULL;
    if (!module)
        fprintf(stderr, "the simulated runtime cannot load a program: %s\n", dlerror());
    return module;
}

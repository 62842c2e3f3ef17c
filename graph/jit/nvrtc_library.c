#define _GNU_SOURCE /* dladdr, dlinfo, memfd_create */

#include "graph/jit/nvrtc_library.h"

#include "graph/jit/nvrtc.h"
#include "lib/base/disk.h"
#include "lib/base/disk_settings.h"
#include "lib/base/process.h"
#include "lib/base/size.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Searching. */

struct candidate {
    void *library;  /* NULL if there is none */
    void *builtins; /* likewise */
    int version;    /* as CUDART_VERSION counts */
};

static void *open_beside(const char *neighbour, const char *file) {
    const char *slash = strrchr(neighbour, '/');
    char path[PATH_MAX];
    if (!slash || (size_t)snprintf(path, sizeof path, "%.*s/%s", (int)(slash - neighbour),
                                   neighbour, file) >= sizeof path)
        return NULL;
    return dlopen(path, RTLD_NOW);
}

/* NVRTC opens its builtins by name when it first compiles, and has no search path of its own. The
 * loader answers that with a library of the name that is already loaded. */
static void *open_builtins(const void *function, int major, int minor) {
    char file[64];
    char target[PATH_MAX];
    Dl_info found;
    void *builtins = NULL;
    (void)snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", major, minor);
    if (dladdr(function, &found) != 0 && found.dli_fname) {
        builtins = open_beside(found.dli_fname, file);
        if (!builtins && realpath(found.dli_fname, target))
            builtins = open_beside(target, file);
    }
    return builtins ? builtins : dlopen(file, RTLD_NOW);
}

/* Sets the error if there is none. */
static struct candidate open_candidate(const char *path, struct stfi_error *error) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        stfi_error_set(error, STF_ERROR_COMPILE, "NVRTC could not be loaded: %s", dlerror());
        return (struct candidate){0};
    }
    void *function = dlsym(library, "nvrtcVersion");
    __typeof__(nvrtcVersion) *get_version = NULL;
    memcpy(&get_version, &function, sizeof function);
    int major = 0;
    int minor = 0;
    if (get_version && get_version(&major, &minor) == NVRTC_SUCCESS)
        return (struct candidate){library, open_builtins(function, major, minor),
                                  1000 * major + 10 * minor};
    (void)dlclose(library);
    stfi_error_set(error, STF_ERROR_COMPILE, "%s has no nvrtcVersion that works", path);
    return (struct candidate){0};
}

static void close_candidate(struct candidate candidate) {
    if (candidate.library)
        (void)dlclose(candidate.library);
    if (candidate.builtins)
        (void)dlclose(candidate.builtins);
}

static bool is_better(struct candidate a, struct candidate b) {
    return !a.builtins == !b.builtins ? a.version > b.version : a.builtins != NULL;
}

struct file_name {
    char text[32];
};

static struct file_name file_name(void) {
    struct file_name name;
    (void)snprintf(name.text, sizeof name.text, "libnvrtc.so.%d", CUDART_VERSION / 1000);
    return name;
}

/* Sets the error if there is none. */
static struct candidate search(struct stfi_error *error) {
    char path[sizeof STFI_TOOLKIT_LIBRARIES + sizeof(struct file_name)];
    (void)snprintf(path, sizeof path, "%s/%s", STFI_TOOLKIT_LIBRARIES, file_name().text);
    struct candidate best = open_candidate(file_name().text, error);
    if ((!best.builtins || best.version < CUDART_VERSION) && *STFI_TOOLKIT_LIBRARIES != '\0') {
        const struct candidate toolkits = open_candidate(path, error);
        const bool wins = is_better(toolkits, best);
        close_candidate(wins ? best : toolkits);
        best = wins ? toolkits : best;
    }
    return best;
}

/* Describing what was found. */

/* All zero for a file that does not exist. */
struct stamp {
    int64_t size, seconds, nanoseconds;
};

/* The disk cache holds these bytes, so a new layout needs a new first line in the key. */
struct choice {
    struct stamp stamp;
    int version;
    char identity[64];
    char path[PATH_MAX];
};

static struct stamp stamp_of(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return (struct stamp){0};
    return (struct stamp){about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
}

static const char *path_of(void *library) {
    struct link_map *map = NULL;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

enum { MAX_BUILD_ID = 20 };

struct build {
    const char *path;
    char text[2 * MAX_BUILD_ID + 1];
};

static void read_notes(const unsigned char *notes, size_t size, size_t alignment,
                       struct build *build) {
    ElfW(Nhdr) note;
    for (size_t start = 0; start + sizeof note <= size;) {
        memcpy(&note, notes + start, sizeof note);
        const size_t name = start + sizeof note;
        const size_t contents = stfi_round_up(name + note.n_namesz, alignment);
        start = stfi_round_up(contents + note.n_descsz, alignment);
        if (start > size || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof "GNU" ||
            memcmp(notes + name, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t i = 0; i < note.n_descsz && i < MAX_BUILD_ID; i++)
            (void)snprintf(build->text + 2 * i, 3, "%02x", notes[contents + i]);
    }
}

static int read_build_id(struct dl_phdr_info *object, size_t size, void *build) {
    (void)size;
    if (strcmp(object->dlpi_name, ((struct build *)build)->path) != 0)
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            read_notes((const unsigned char *)(object->dlpi_addr + segment->p_vaddr),
                       segment->p_memsz, segment->p_align == 8 ? 8 : 4, build);
    }
    return 1;
}

/* "13.0.88" from the file's name, or else "13.0". */
static void write_version(char *text, size_t room, const char *path, int version) {
    char target[PATH_MAX];
    const size_t length =
        (size_t)snprintf(text, room, "%d.%d", version / 1000, version % 1000 / 10);
    const char *name = realpath(path, target) ? strstr(strrchr(target, '/'), ".so.") : NULL;
    const char *numbers = name ? name + strlen(".so.") : "";
    if (strncmp(numbers, text, length) == 0 && numbers[length] == '.' && strlen(numbers) < room)
        memcpy(text, numbers, strlen(numbers) + 1);
}

/* NVRTC does not tell its patch level, and some packages leave it out of the file's name. The
 * linker's build ID tells such files apart, and where there is none the size has to. */
static void describe(struct candidate found, struct choice *choice) {
    struct build build = {.path = path_of(found.library)};
    char version[20];
    memset(choice, 0, sizeof *choice);
    choice->stamp = stamp_of(build.path);
    choice->version = found.version;
    (void)snprintf(choice->path, sizeof choice->path, "%s", build.path);
    (void)snprintf(build.text, sizeof build.text, "%jd bytes", (intmax_t)choice->stamp.size);
    (void)dl_iterate_phdr(read_build_id, &build);
    write_version(version, sizeof version, build.path, found.version);
    (void)snprintf(choice->identity, sizeof choice->identity, "%s %s", version, build.text);
}

/* Remembering the choice for later processes. */

static void add_file(struct stfi_text *key, const char *path) {
    const struct stamp stamp = stamp_of(path);
    stfi_text_add(key, path, strlen(path) + 1);
    stfi_text_add(key, (const char *)&stamp, sizeof stamp);
}

/* A folder with no NVRTC adds nothing, so different programs share one entry. The time of a folder
 * with one changes when the builtins come or go. */
static void add_folder(struct stfi_text *key, const char *folder) {
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s/%s", folder, file_name().text) < sizeof path &&
        stamp_of(path).size != 0) {
        add_file(key, path);
        add_file(key, folder);
    }
}

/* The folders that a dlopen from here searches: the run paths of the executable and of this
 * library, LD_LIBRARY_PATH as it was when the process started, and the system's. */
static bool add_search_path(struct stfi_text *key) {
    static const char here = 0;
    Dl_info symbol;
    void *self = NULL;
    Dl_serinfo sizes;
    if (dladdr1(&here, &symbol, &self, RTLD_DL_LINKMAP) == 0 ||
        dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0)
        return false;
    Dl_serinfo *list = malloc(sizeof sizes + sizes.dls_size);
    if (!list)
        return false;
    *list = sizes;
    const bool is_listed = dlinfo(self, RTLD_DI_SERINFO, list) == 0;
    const Dl_serpath *folders = list->dls_serpath;
    for (unsigned i = 0; is_listed && i < list->dls_cnt; i++)
        add_folder(key, folders[i].dls_name);
    free(list);
    return is_listed;
}

/* The key is all that the search depends on. It is left empty if the cache is off, or if the loader
 * was run as a program, as its options are then unknown. */
static void make_key(struct stfi_text *key) {
    struct stfi_disk_settings settings;
    if (!stfi_disk_settings(&settings) || getauxval(AT_BASE) == 0)
        return;
    stfi_text_print(key, "the choice of NVRTC, layout 1\nfor %d, with %s\n", CUDART_VERSION,
                    STFI_TOOLKIT_LIBRARIES);
    if (*STFI_TOOLKIT_LIBRARIES != '\0')
        add_folder(key, STFI_TOOLKIT_LIBRARIES);
    void *in_process = dlopen(file_name().text, RTLD_LAZY | RTLD_NOLOAD);
    add_file(key, in_process ? path_of(in_process) : "");
    if (in_process)
        (void)dlclose(in_process);
    add_file(key, "/etc/ld.so.cache");
    if (!add_search_path(key) || key->failed)
        stfi_buffer_free(&key->buffer);
}

static bool recall(const struct stfi_buffer *key, struct choice *choice) {
    struct stfi_buffer value = {0};
    const bool found = key->size != 0 && stfi_disk_get(key->bytes, key->size, &value) &&
                       value.size == sizeof *choice;
    if (found)
        memcpy(choice, value.bytes, sizeof *choice);
    stfi_buffer_free(&value);
    if (!found)
        return false;
    const struct stamp now = stamp_of(choice->path);
    return now.size != 0 && memcmp(&now, &choice->stamp, sizeof now) == 0;
}

/* The choice of this process. */

/* Each choice is written before `current` first points to it, so reading needs no lock. A child of
 * fork that finds the lock lost may have half of NVRTC. */
static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct choice recalled, loaded;
static const struct choice *_Atomic current;

/* Opens the file that was identified, even if the process has loaded another NVRTC since. */
static struct candidate reopen(const struct choice *choice) {
    struct stfi_error ignored;
    struct choice now;
    const struct candidate found = open_candidate(choice->path, &ignored);
    if (found.library && found.builtins) {
        describe(found, &now);
        if (strcmp(now.identity, choice->identity) == 0)
            return found;
    }
    close_candidate(found);
    return (struct candidate){0};
}

/* Under the lock. An NVRTC that lacks its builtins is not remembered, as they may turn up. */
static stf_status load(const struct stfi_buffer *key, void **library, struct stfi_error *error) {
    struct stfi_error missing = {0};
    const struct candidate found = search(&missing);
    *library = found.library;
    if (!found.library)
        return stfi_fail(error, STF_ERROR_COMPILE, "%s", missing.message);
    if (current == &loaded)
        return STF_OK;
    describe(found, &loaded);
    current = &loaded;
    if (key->size != 0 && found.builtins)
        stfi_disk_put(key->bytes, key->size, &loaded, sizeof loaded);
    return STF_OK;
}

/* Makes sure of `current`, and also opens it if `library` is not NULL. */
static stf_status choose(void **library, struct stfi_error *error) {
    if (!stfi_lock_take(&lock))
        return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    stf_status status = STF_OK;
    void *opened = library && current ? reopen(current).library : NULL;
    if (library ? !opened : !current) {
        struct stfi_text key = {0};
        make_key(&key);
        if (!library && recall(&key.buffer, &recalled))
            current = &recalled;
        else
            status = load(&key.buffer, &opened, error);
        stfi_buffer_free(&key.buffer);
    }
    stfi_lock_release(&lock);
    if (library)
        *library = opened;
    return status;
}

stf_status stfi_nvrtc_open(void **library, struct stfi_error *error) {
    *library = NULL;
    return choose(library, error);
}

/* The loader tells libraries apart by their files and by their names. So the copy is a file in
 * memory, which stays open to keep its name to itself. Writing it past RLIMIT_FSIZE would end the
 * process. */
stf_status stfi_nvrtc_open_copy(void **library, struct stfi_error *error) {
    const struct choice *choice = current;
    struct rlimit limit;
    *library = NULL;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur <= (rlim_t)choice->stamp.size)
        return stfi_fail(error, STF_ERROR_COMPILE,
                         STFI_HAS_SHUT_DOWN ", and the limit on a file's size rules out a copy");
    const int original = open(choice->path, O_RDONLY | O_CLOEXEC);
    const int copy = memfd_create("nvrtc", MFD_CLOEXEC);
    off_t copied = 0;
    while (original >= 0 && copy >= 0 && sendfile(copy, original, &copied, INT_MAX) > 0)
        continue;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    *library = copied == choice->stamp.size ? dlopen(path, RTLD_NOW) : NULL;
    if (original >= 0)
        (void)close(original);
    if (*library)
        return STF_OK;
    if (copy >= 0)
        (void)close(copy);
    return stfi_fail(error, STF_ERROR_COMPILE, STFI_HAS_SHUT_DOWN);
}

stf_status stfi_nvrtc_identify(char identity[64], int *version, struct stfi_error *error) {
    const stf_status status = current ? STF_OK : choose(NULL, error);
    if (status != STF_OK)
        return status;
    const struct choice *choice = current;
    memcpy(identity, choice->identity, sizeof choice->identity);
    *version = choice->version;
    return STF_OK;
}

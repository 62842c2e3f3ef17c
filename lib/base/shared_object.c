#define _GNU_SOURCE /* memfd_create */

#include "lib/base/shared_object.h"

#include "lib/base/scratch_folder.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The loader takes a path that it has seen for the same object, and descriptors are reused. So the
 * path spells out the file's inode, with "/" and "./" for its bits. It has the process's number,
 * as a debugger would take /proc/self for its own. */
static bool name_descriptor(int file, struct stfi_path *path) {
    char process[32] = "";
    struct stat about;
    if (fstat(file, &about) != 0 || readlink("/proc/self", process, sizeof process - 1) <= 0)
        return false;
    char bits[2 * 64 + 1] = "";
    size_t length = 0;
    for (uint64_t left = about.st_ino; left != 0; left >>= 1) {
        if (left & 1)
            bits[length++] = '.';
        bits[length++] = '/';
    }
    return snprintf(path->text, sizeof path->text, "/proc/%s/fd/%s%d", process, bits, file) > 0;
}

static void *load_from_memory(const struct stfi_buffer *object) {
    const int file = memfd_create("stf-loop", MFD_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stfi_path path;
    void *handle = NULL;
    if (stfi_write_whole(file, object->bytes, object->size) == 0 && name_descriptor(file, &path))
        handle = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    (void)close(file);
    return handle;
}

/* For a system that has no /proc, or runs no code from a memfd. */
static stf_status load_from_file(const struct stfi_buffer *object, void **handle,
                                 struct stfi_error *error) {
    struct stfi_path folder;
    stf_status status = stfi_scratch_folder_make(&folder, error);
    if (status != STF_OK)
        return status;
    const struct stfi_path path = stfi_path_in(&folder, "loop.so");
    const int failure = stfi_write_new_file(path.text, object->bytes, object->size);
    *handle = failure == 0 ? dlopen(path.text, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!*handle) {
        const char *reason = failure != 0 ? strerror(failure) : dlerror();
        status = stfi_fail(error, STF_ERROR_FILE, "the compiled code cannot be loaded: %.400s",
                           reason ? reason : "the loader gives no reason");
    }
    stfi_scratch_folder_remove(&folder);
    return status;
}

stf_status stfi_shared_object_load(const struct stfi_buffer *object, const char *symbol,
                                   const void **address, struct stfi_error *error) {
    void *handle = load_from_memory(object);
    const stf_status status = handle ? STF_OK : load_from_file(object, &handle, error);
    if (status != STF_OK)
        return status;
    *address = dlsym(handle, symbol);
    if (*address)
        return STF_OK;
    (void)dlclose(handle);
    return stfi_fail(error, STF_ERROR_COMPILE, "the compiled code lacks %s", symbol);
}

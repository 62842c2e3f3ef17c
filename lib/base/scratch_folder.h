/* A temporary folder that only this user can enter, for the files of another program. */
#ifndef STF_LIB_BASE_SCRATCH_FOLDER_H
#define STF_LIB_BASE_SCRATCH_FOLDER_H

#include "lib/base/buffer.h"

struct stfi_path {
    char text[1024];
};

/* It is in TMPDIR if that is an absolute path that works, and otherwise in /tmp. */
stf_status stfi_scratch_folder_make(struct stfi_path *folder, struct stfi_error *error);

/* Deletes its files too. */
void stfi_scratch_folder_remove(const struct stfi_path *folder);

/* The name has at most 30 characters. */
struct stfi_path stfi_path_in(const struct stfi_path *folder, const char *name);

/* These return 0 or an errno. A write past RLIMIT_FSIZE fails, and raises no signal. */
int stfi_write_whole(int file, const void *bytes, size_t size);
int stfi_write_new_file(const char *path, const void *bytes, size_t size);

/* Replaces the contents, and puts a terminator past their size. */
int stfi_read_file(const char *path, struct stfi_buffer *contents);

#endif

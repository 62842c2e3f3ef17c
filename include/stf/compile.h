/* Compiling loops for the GPU.
 *
 * stf keeps the kernels that it compiles in a folder, the disk cache, so that later processes need
 * not compile them. Any number of processes may share the folder, and you may move, copy or delete
 * it at any time. A cache that is damaged, full or read-only costs time, and is never an error. */
#ifndef STF_COMPILE_H
#define STF_COMPILE_H

#include <stf/status.h>

STF_BEGIN_C_

typedef struct stf_disk_cache_params {
    /* Neither reads nor writes any file. */
    bool disabled;

    /* stf copies the text, and creates the folder when it first writes there. A relative path
     * starts from the working folder at this call.
     *
     * The default is the environment variable STF_CACHE_DIR, where `off` disables the cache.
     * Without it, the default is $XDG_CACHE_HOME/stf, or else $HOME/.cache/stf. */
    const char *folder;

    /* When the entries exceed this, the least recently used are deleted. The default is the
     * environment variable STF_CACHE_BYTES, or else 1 GiB. */
    size_t max_bytes;

    uint64_t reserved[6];
} stf_disk_cache_params;

/* Replaces all of the disk cache's settings, for the whole process. NULL restores the defaults. Any
 * thread may call it at any time, but kernels that are already compiled are not written again.
 *
 * It returns STF_ERROR_INVALID_ARGUMENT, and changes nothing, if `folder` is empty or too long for
 * a path, or if a reserved field is not zero. */
STF_API stf_status stf_disk_cache_configure(const stf_disk_cache_params *params);

/* Fills the disk cache ahead of time, on a machine that needs NVRTC but no GPU.
 *
 * The context must have the host back end. It goes on running its epochs there, and also compiles
 * every kernel that a GPU of this compute capability, such as 90, would need for them. Kernels
 * depend on sizes, so use those of the real run. A loop that does not compile gives
 * STF_ERROR_COMPILE. A submit gives STF_ERROR_FILE if the disk cache lacks a kernel and cannot be
 * written.
 *
 * The capability is 50 to 999, or 0 to stop. It starts as the environment variable STF_COMPILE_FOR
 * says, which contexts with a GPU ignore. */
STF_API stf_status stf_compile_for(stf_context *ctx, int capability);

STF_END_C_

#endif

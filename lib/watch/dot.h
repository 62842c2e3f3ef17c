/* Drawing the album as one Graphviz graph, with a cluster for each picture. */
#ifndef STF_LIB_WATCH_DOT_H
#define STF_LIB_WATCH_DOT_H

#include "lib/watch/album.h"
#include "lib/watch/file.h"

/* Returns false when out of memory, having left out a picture. */
bool stfi_dot_write(struct stfi_file *file, const struct stfi_album *album);

#endif

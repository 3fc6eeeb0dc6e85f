// Makes a PLY file safe for Assimp, which invents the missing part of a truncated one, and loses
// the first byte of binary data if that is a line feed.
#ifndef HW_HELPER_PLY_H
#define HW_HELPER_PLY_H

#include <stddef.h>

// The bytes to give to Assimp. Ends the reply with an error unless the file is all there.
const char *prepare_ply(const char *path, size_t *size);

#endif
